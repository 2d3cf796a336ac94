"""Says why a query has no rows, from the ontology, the shapes and the graphs that the caller may read."""
