// A Kotlin script gives plugins another version of Kotlin's library.
plugins {
    java
    id("com.gradleup.shadow") version "9.3.1"
}
