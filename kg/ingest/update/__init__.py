"""Runs SPARQL 1.1 Update: a worker turns a request into ground quads, and the store's owner commits them."""
