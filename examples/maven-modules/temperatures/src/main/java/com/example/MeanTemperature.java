package com.example;

import com.example.units.Units;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;

/** Averages readings that were recorded in Fahrenheit. */
public final class MeanTemperature {
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext()) {
      double mean = spark.parallelize(List.of(50.0, 68.0, 86.0)).mapToDouble(Units::celsius).mean();
      System.out.println("mean: " + Math.round(mean) + " C");
    }
  }
}
