"""The text index, which is derived from the graph and can always be made again."""
