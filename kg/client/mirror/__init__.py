"""Keeps another triplestore equal to the graph, by SPARQL Update. It runs in the caller, who has the credentials."""
