//! What images leave out of Spark and the JVM.
