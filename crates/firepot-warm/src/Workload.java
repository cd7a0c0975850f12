import java.util.Arrays;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;

/**
 * A little of what most jobs do, so that the JVM loads their classes. Its argument is a folder to
 * write in. Janino compiles it, so it has no lambdas and casts what generics would.
 */
public class Workload {
  static SparkSession spark;

  public static void main(String[] args) {
    Thread.currentThread().setContextClassLoader(Workload.class.getClassLoader());
    spark = SparkSession.builder()
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", args[0] + "/warehouse")
        .getOrCreate();
    spark.sql("select id, cast(id % 7 as int) k, concat('n', id % 5) name, id / 3 x, id % 2 = 0 b,"
        + " cast(id as decimal(10, 2)) d, date_add(date'2020-01-01', cast(id as int)) day,"
        + " timestamp_seconds(id) at from range(0, 200, 1, 2)").createOrReplaceTempView("t");
    files(args[0]);
    queries();
    frames(args[0]);
    functions(args[0]);
    spark.stop();
  }

  static void files(String folder) {
    String[] formats = {"parquet", "csv", "json"};
    for (int i = 0; i < formats.length; i++) {
      String format = formats[i];
      spark.table("t").write().format(format).option("header", "true").mode("overwrite")
          .partitionBy(new String[] {"b"}).save(folder + "/" + format);
      spark.read().format(format).option("header", "true").option("inferSchema", "true")
          .load(folder + "/" + format).where("k > 1 and name is not null")
          .createOrReplaceTempView(format);
      spark.sql("select name, count(*), sum(x), avg(d), min(day), max(at) from " + format
          + " group by name order by 2 desc, name").collectAsList();
    }
  }

  static void queries() {
    spark.sql("select /*+ merge(a) */ a.k, count(distinct b.name), round(sum(a.x), 2),"
        + " collect_list(b.id) from t a left join parquet b on a.id = b.id"
        + " group by a.k having count(*) > 1").show();
    spark.sql("with w as (select *, row_number() over (partition by k order by x desc) r,"
        + " sum(x) over (partition by k order by id) s from parquet)"
        + " select upper(name), case when r < 3 then 'top' else substring(name, 1, 1) end,"
        + " year(day), date_format(at, 'yyyy-MM-dd'), coalesce(s, 0), explode(split(name, ''))"
        + " from w join (select distinct k from t) using (k)"
        + " where name like 'n%' and k in (1, 2) order by id limit 5").show();
  }

  static void frames(String folder) {
    Dataset table = spark.table("t");
    Dataset kept = spark.createDataFrame(table.collectAsList(), table.schema())
        .withColumn("y", functions.col("x").multiply(2)).filter(functions.col("k").gt(0))
        .withColumnRenamed("x", "z").drop("d").dropDuplicates().repartition(2).cache();
    kept.groupBy(new Column[] {functions.col("name")})
        .agg(functions.sum("y").as("s"), new Column[] {functions.count("*")})
        .orderBy(new Column[] {functions.desc("s")}).collectAsList();
    kept.union(kept).count();
    kept.selectExpr(new String[] {"name"}).coalesce(1).write().text(folder + "/text");
  }

  static void functions(String folder) {
    spark.udf().register("same", (UDF1) new Same(), DataTypes.StringType);
    spark.table("t").selectExpr(new String[] {"same(name) name"}).as(Encoders.bean(Named.class))
        .map((MapFunction) new Same(), Encoders.bean(Named.class)).collectAsList();
    JavaSparkContext context = new JavaSparkContext(spark.sparkContext());
    JavaRDD lines = context.textFile(folder + "/text");
    lines.union(context.parallelize(Arrays.asList(new Object[] {"a"}))).distinct().zipWithIndex()
        .reduceByKey(new Same()).sortByKey().groupByKey().count();
  }

  public static class Same implements UDF1, MapFunction, Function2 {
    public Object call(Object value) {
      return value;
    }

    public Object call(Object first, Object second) {
      return first;
    }
  }

  public static class Named {
    private String name;

    public String getName() {
      return name;
    }

    public void setName(String name) {
      this.name = name;
    }
  }
}
