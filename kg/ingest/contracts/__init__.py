"""Reads ODCS documents, binds them to Datasets, and counts the rows that go against their clauses."""
