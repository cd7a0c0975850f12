import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import scala.Tuple2;

/** Jobs that keep two cores busy for over two minutes. The argument chooses one. */
public class LongJobs {
  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().config("spark.sql.shuffle.partitions", "4").getOrCreate();
    spark.sparkContext().setLogLevel("WARN");
    Object result = args[0].equals("sql") ? sql(spark) : args[0].equals("rdd") ? rdd(spark) : stream(spark);
    System.out.println("RESULT " + result.toString().hashCode());
    spark.stop();
  }

  /** Each query has generated code of its own, which the JVM must compile anew. */
  static Object sql(SparkSession spark) {
    List<Object> results = new ArrayList<>();
    for (int query = 1; query <= 54; query++) {
      results.add(spark.sql(String.format(
          "select a.k %% 7 kind, count(distinct a.text), sum(b.v) from"
              + " (select id %% 200000 k, substring(md5(cast(id * %d as string)), 1, 4) text from range(5000000)) a"
              + " join (select id k, xxhash64(id, %d) %% 1000 v from range(200000)) b on a.k = b.k"
              + " group by 1 order by 1", query, query)).collectAsList());
    }
    return results;
  }

  static Object rdd(SparkSession spark) {
    return new TreeMap<>(spark.sparkContext()
        .range(0, 2_100_000_000L, 1, 84).toJavaRDD()
        .mapToPair(id -> new Tuple2<>(Long.toString((Long) id * 2654435761L % 20011, 36), 1L))
        .reduceByKey(Long::sum).collectAsMap());
  }

  /** Small batches, so that much of the time is the driver's, in code that is rarely called. */
  static Object stream(SparkSession spark) throws Exception {
    CompletableFuture<Object> last = new CompletableFuture<>();
    VoidFunction2<Dataset<Row>, Long> sink = (batch, number) -> {
      List<Row> rows = batch.orderBy("key").collectAsList();
      if (number == 340) {
        last.complete(rows);
      }
    };
    StreamingQuery query = spark.readStream().format("rate-micro-batch").option("rowsPerBatch", 200000)
        .option("numPartitions", 2).load().selectExpr("crc32(cast(value as string)) % 1000 key")
        .groupBy("key").count().writeStream().outputMode("complete").foreachBatch(sink).start();
    Object rows = last.get();
    query.stop();
    return rows;
  }
}
