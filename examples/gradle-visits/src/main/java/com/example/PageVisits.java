package com.example;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.TreeMap;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Prints each page's number of different visitors, from the bundled visits.csv. */
public final class PageVisits {
  public static void main(String[] args) throws IOException {
    try (JavaSparkContext spark = new JavaSparkContext()) {
      JavaPairRDD<String, String> visits = spark.parallelize(readLines()).mapToPair(PageVisits::parse);
      new TreeMap<>(visits.distinct().countByKey())
          .forEach((page, visitors) -> System.out.println(page + ": " + visitors));
    }
  }

  private static List<String> readLines() throws IOException {
    try (InputStream data = PageVisits.class.getResourceAsStream("/visits.csv")) {
      return new String(data.readAllBytes(), UTF_8).lines().skip(1).toList();
    }
  }

  /** Runs on the executors, which therefore need commons-csv too. */
  private static Tuple2<String, String> parse(String line) throws IOException {
    try (CSVParser parser = CSVParser.parse(line, CSVFormat.DEFAULT)) {
      CSVRecord fields = parser.getRecords().get(0);
      return new Tuple2<>(fields.get(1), fields.get(0));
    }
  }
}
