"""The Python API. It speaks HTTP to whichever process owns the store."""
