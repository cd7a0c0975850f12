object InScala
