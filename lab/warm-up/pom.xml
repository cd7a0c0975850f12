<?xml version="1.0" encoding="UTF-8"?>
<!-- Uses every plugin and library that the tests' projects do, so that they build with no network. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>lab</groupId>
  <artifactId>warm-up</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>org.scala-lang</groupId><artifactId>scala-library</artifactId><version>2.13.16</version></dependency>
    <dependency><groupId>org.apache.commons</groupId><artifactId>commons-csv</artifactId><version>1.10.0</version></dependency>
    <dependency><groupId>org.apache.spark</groupId><artifactId>spark-avro_2.13</artifactId><version>4.1.4</version></dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <groupId>net.alchim31.maven</groupId><artifactId>scala-maven-plugin</artifactId><version>4.9.2</version>
        <executions><execution><goals><goal>compile</goal></goals></execution></executions>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId><version>3.6.0</version>
        <executions><execution><goals><goal>shade</goal></goals></execution></executions>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId><version>3.1.0</version>
        <executions><execution><phase>validate</phase><goals><goal>run</goal></goals></execution></executions>
      </plugin>
    </plugins>
  </build>
</project>
