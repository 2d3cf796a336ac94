"""Tests Datasets against their contracts, from the profile and from what the crawler has counted."""
