name := "word-counts"
version := "1.0"
scalaVersion := "2.13.18"

libraryDependencies ++= Seq(
  "org.apache.spark" %% "spark-sql" % "4.1.4" % Provided,
  // Spark does not have this one, so firepot ships it. sbt-assembly is not needed.
  "com.typesafe" % "config" % "1.4.3"
)
