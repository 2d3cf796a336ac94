"""Finds the Datasets that are similar to one, and those that join it."""
