"""Defines RDF terms, the vocabulary, IRIs, locations and the ontology. No other package takes an IRI apart."""
