"""The crawler: MOSES Algorithm 1 over any fsspec file system."""
