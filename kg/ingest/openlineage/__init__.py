"""Turns OpenLineage events into a Change."""
