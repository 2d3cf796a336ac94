"""Profiles a Dataset, its versions, and groups of Datasets."""
