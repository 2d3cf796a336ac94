"""Turns what a crawler reports into a Change: Datasets, their versions and their schemas."""
