"""Compute column types, statistics and sketches over a stream of Arrow batches."""
