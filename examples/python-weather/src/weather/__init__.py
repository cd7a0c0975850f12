"""Temperature ranges per city, from made-up readings."""
