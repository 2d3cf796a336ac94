"""Reads table formats: folders whose log says which of their files make up the table."""
