"""Data that is never served and that the graph cannot give back. It lies in one SQLite file."""
