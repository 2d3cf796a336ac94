"""Traces where data came from and what was made from it: between Datasets, between versions, and between columns."""
