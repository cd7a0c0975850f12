"""Prints each city's lowest, mean and highest temperature."""

from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from weather.stations import city_of, read_rows


def main() -> None:
    spark = SparkSession.builder.getOrCreate()
    rows = [(row["station"], float(row["celsius"])) for row in read_rows("readings.csv")]
    readings = spark.createDataFrame(rows, "station string, celsius double")
    city = sql.udf(lambda station: city_of(station), "string")
    ranges = (
        readings.groupBy(city("station").alias("city"))
        .agg(sql.min("celsius"), sql.avg("celsius"), sql.max("celsius"))
        .orderBy("city")
    )
    for name, low, mean, high in ranges.collect():
        print(f"{name}: low {low:.1f}, mean {mean:.1f}, high {high:.1f}")
    spark.stop()
