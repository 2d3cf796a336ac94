"""Measures how alike Datasets are."""
