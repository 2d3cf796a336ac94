"""Reads contracts: the outcome of their clauses, their SHACL shapes, and a draft from a profile."""
