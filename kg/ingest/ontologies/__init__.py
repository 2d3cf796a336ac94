"""Checks users' extensions of our ontology, and fetches terms from outside endpoints."""
