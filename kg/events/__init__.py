"""Follows the event log, to fire triggers and deliver events to subscribers."""
