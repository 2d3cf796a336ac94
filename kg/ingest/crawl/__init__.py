"""Crawl any file system that fsspec knows (MOSES, Algorithm 1)."""
