package com.example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.desc;
import static org.apache.spark.sql.functions.sum;

import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.util.List;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Prints each country's number of orders and revenue, from the bundled orders.csv. */
public final class OrderTotals {
  public static void main(String[] args) throws IOException {
    SparkSession spark = SparkSession.builder().getOrCreate();
    Dataset<Order> orders =
        spark
            .createDataset(readLines(), Encoders.STRING())
            .map((MapFunction<String, Order>) Order::parse, Encoders.bean(Order.class));
    List<Row> totals =
        orders
            .groupBy("country")
            .agg(count("*"), sum("cents").as("cents"))
            .orderBy(desc("cents"))
            .collectAsList();
    for (Row row : totals) {
      BigDecimal revenue = BigDecimal.valueOf(row.getLong(2), 2);
      System.out.println(row.getString(0) + ": " + row.getLong(1) + " orders, " + revenue);
    }
    spark.stop();
  }

  private static List<String> readLines() throws IOException {
    try (InputStream data = OrderTotals.class.getResourceAsStream("/orders.csv")) {
      return new String(data.readAllBytes(), UTF_8).lines().skip(1).toList();
    }
  }

  /** A bean, which is what Spark's Java encoder takes. */
  public static final class Order {
    private String country;
    private long cents;

    /** Runs on the executors, which therefore need commons-csv too. */
    static Order parse(String line) throws IOException {
      try (CSVParser parser = CSVParser.parse(line, CSVFormat.DEFAULT)) {
        CSVRecord fields = parser.getRecords().get(0);
        long price = new BigDecimal(fields.get(3)).movePointRight(2).longValueExact();
        Order order = new Order();
        order.setCountry(fields.get(0));
        order.setCents(Long.parseLong(fields.get(2)) * price);
        return order;
      }
    }

    public String getCountry() {
      return country;
    }

    public void setCountry(String country) {
      this.country = country;
    }

    public long getCents() {
      return cents;
    }

    public void setCents(long cents) {
      this.cents = cents;
    }
  }
}
