"""Reads what READMEs, sidecars and data dictionaries say of other files."""
