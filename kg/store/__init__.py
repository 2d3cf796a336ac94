"""Oxigraph on disk, the layout of its graphs, and what lies beside it."""
