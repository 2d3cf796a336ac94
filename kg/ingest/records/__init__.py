"""Turns the records of the REST API into Changes."""
