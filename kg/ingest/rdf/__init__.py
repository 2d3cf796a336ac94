"""Pushed RDF: documents in, Change out."""
