plugins {
    java
}

version = "1.0"

repositories {
    mavenCentral()
}

dependencies {
    compileOnly("org.apache.spark:spark-sql_2.13:4.1.4")
    // Spark does not have this one, so firepot ships it. The Shadow plugin is not needed.
    implementation("org.apache.commons:commons-csv:1.10.0")
}

tasks.compileJava {
    options.release = 17
}
