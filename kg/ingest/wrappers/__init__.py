"""Wrappers turn the bytes of one format into plain records."""
