"""Fits a line to each shop's sales with a pandas UDF, and predicts the next day."""

import sys

import numpy as np
import pandas as pd
import requests
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf
from pyspark.sql.types import DoubleType, StringType
from sklearn.linear_model import LinearRegression

SALES = {"Lima & Cusco": [10, 12, 14, 16], "Oslo": [9, 8, 7, 6]}


@pandas_udf(DoubleType())
def next_day(days: pd.Series, sales: pd.Series) -> float:
    model = LinearRegression().fit(days.to_numpy().reshape(-1, 1), sales)
    return float(model.predict(np.array([[days.max() + 1]]))[0])


@pandas_udf(StringType())
def link(shops: pd.Series) -> pd.Series:
    def url(shop: str) -> object:
        return requests.Request("GET", "https://shop.example", params={"q": shop}).prepare().url

    return shops.map(url)


def main() -> None:
    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()
    rows = [(shop, day, sold) for shop, days in SALES.items() for day, sold in enumerate(days)]
    sales = spark.createDataFrame(rows, "shop string, day int, sold int")
    forecast = sales.groupBy("shop").agg(next_day("day", "sold").alias("sold"))
    for url, sold in sorted(forecast.select(link("shop"), "sold").collect()):
        print(f"{url}: {sold:.1f}")
    on_executor = spark.sparkContext.parallelize([0], 1).map(lambda _: sys.executable).first()
    print(f"driver: {sys.executable}\nexecutor: {on_executor}")
    spark.stop()


if __name__ == "__main__":
    main()
