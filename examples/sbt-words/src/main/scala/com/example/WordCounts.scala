package com.example

import scala.io.Source

import com.typesafe.config.ConfigFactory
import org.apache.spark.sql.SparkSession

/** Prints the most frequent words of the bundled text.txt. */
object WordCounts {
  /** Read on the executors too, which therefore need the config library. */
  private lazy val settings = ConfigFactory.load()

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    val lines = Source.fromResource("text.txt").getLines().toList
    val counts = spark.sparkContext
      .parallelize(lines)
      .flatMap(_.toLowerCase.split("\\W+"))
      .filter(word => !settings.getStringList("ignored").contains(word))
      .countByValue()
    val ranked = counts.toSeq.sortBy { case (word, count) => (-count, word) }
    for ((word, count) <- ranked.take(settings.getInt("shown"))) println(s"$word: $count")
    spark.stop()
  }
}
