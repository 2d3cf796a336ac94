"""Advice for orchestrators: what to run, whether to, and with how much."""
