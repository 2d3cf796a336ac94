"""Writes the terms of the business glossary as SKOS."""
