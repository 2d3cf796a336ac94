"""Indexes, which are made from the graph and can always be thrown away."""
