"""Pure functions on values: sketches, words, and the tests of Domains."""
