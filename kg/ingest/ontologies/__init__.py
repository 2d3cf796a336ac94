"""Ontologies other than ours: users' extensions of it, and terms kept from outside endpoints."""
