"""Computes on values, with no store: sketches, words, and the tests of Domains."""
