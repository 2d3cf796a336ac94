"""Turns pushed RDF into a Change."""
