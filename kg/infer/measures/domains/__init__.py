"""Gives columns their Domains, and keeps the values of personal ones out of the store."""
