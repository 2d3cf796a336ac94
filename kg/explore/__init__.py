"""Answers the built-in, read-only questions from the live store."""
