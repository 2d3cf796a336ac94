"""Source in, Change out."""
