"""Read Parquet, ORC and Arrow files."""
