package com.example;

import com.example.units.Units;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;

/** Adds up trips that were recorded in miles. */
public final class TotalDistance {
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext()) {
      double total = spark.parallelize(List.of(12.0, 30.5, 57.5)).mapToDouble(Units::kilometres).sum();
      System.out.println("total: " + Math.round(total) + " km");
    }
  }
}
