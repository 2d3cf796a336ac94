"""Keeps saved queries in files, binds their parameters and runs them."""
