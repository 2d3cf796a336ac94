"""Measures which columns join, and which of them are foreign keys."""
