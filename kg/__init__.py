"""A data lake catalog whose only database is an RDF graph."""
