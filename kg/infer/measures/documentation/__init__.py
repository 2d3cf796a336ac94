"""Gives tables and columns the descriptions that the files beside them hold."""
