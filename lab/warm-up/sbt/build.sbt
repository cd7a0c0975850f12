// Uses every plugin and library that the tests' sbt builds do, so that they build with no network.
scalaVersion := "2.13.18"
libraryDependencies ++= Seq("org.apache.commons" % "commons-csv" % "1.10.0", "com.typesafe" % "config" % "1.4.3")
libraryDependencies += "org.apache.spark" %% "spark-sql" % "4.1.4" % Provided
