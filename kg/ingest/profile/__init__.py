"""Column types, statistics and sketches, computed over a stream of Arrow batches."""
