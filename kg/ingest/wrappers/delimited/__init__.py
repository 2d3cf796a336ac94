"""Read grids of cells: delimited text and spreadsheets."""
