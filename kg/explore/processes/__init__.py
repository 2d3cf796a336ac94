"""Finds and describes processes, their runs and workflow runs."""
