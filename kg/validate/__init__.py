"""Judges a Change by the shapes, on the state that it would produce."""
