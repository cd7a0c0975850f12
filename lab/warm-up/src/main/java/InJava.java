class InJava {}
