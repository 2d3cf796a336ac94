"""Lays out records for people, once for the terminal, notebooks and the web pages."""
