"""Vocabulary, IRIs, records, settings and errors: what every other package shares."""
