"""Offers every feature once, as a Flask app: the SPARQL protocols, the REST API and the web pages."""
