"""A little of what most Python jobs do, and then the class cache's own workload."""

import sys

from pyspark.sql import SparkSession, functions


def main(folder: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    table = spark.createDataFrame([(1, "a", 0.5), (2, "b", 1.5)], ["id", "name", "x"])
    table.select(functions.udf(str.upper)("name"), "x").show()
    table.groupBy("name").agg(functions.max("x")).collect()
    context = spark.sparkContext
    context.parallelize([1, 2]).keyBy(abs).reduceByKey(max).count()
    context.broadcast(table.rdd.map(tuple).collect())
    arguments = context._gateway.new_array(context._jvm.java.lang.String, 1)
    arguments[0] = folder
    context._jvm.Workload.main(arguments)


main(sys.argv[1])
