package com.example.units;

/** Called on the executors, which therefore need this module's jar too. */
public final class Units {
  public static double kilometres(double miles) {
    return miles * 1.609344;
  }

  public static double celsius(double fahrenheit) {
    return (fahrenheit - 32) * 5 / 9;
  }
}
