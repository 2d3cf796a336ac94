"""OpenLineage events in, Change out."""
