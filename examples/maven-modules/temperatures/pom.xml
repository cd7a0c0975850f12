<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>com.example</groupId>
    <artifactId>conversions</artifactId>
    <version>1.0</version>
  </parent>
  <artifactId>temperatures</artifactId>

  <dependencies>
    <dependency>
      <groupId>com.example</groupId>
      <artifactId>units</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
