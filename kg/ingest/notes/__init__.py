"""Changes the notes of many Datasets at once: from a sheet, or on the hits of a search."""
