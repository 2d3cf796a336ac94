"""Turns each kind of input into a Change."""
