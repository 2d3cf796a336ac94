"""Suggests terms of the glossary and of loaded ontologies for tables and their columns."""
