"""Builds the text index's entry for each entity, and finds entities by words and filters."""
