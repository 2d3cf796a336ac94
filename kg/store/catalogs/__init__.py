"""Decides which Catalog a node is in, and who may read and write it."""
