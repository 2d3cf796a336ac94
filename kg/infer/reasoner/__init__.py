"""Applies the built-in rules and users' own to the catalog, by means of the engine."""
