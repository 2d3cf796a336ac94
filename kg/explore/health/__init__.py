"""Reads whether tables are healthy: their anomalies, and the history of their arrivals."""
