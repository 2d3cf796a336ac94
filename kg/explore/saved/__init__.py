"""Saved queries: their files, their parameters, and running them."""
