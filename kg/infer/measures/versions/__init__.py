"""Links between versions: changes in place, moves and series."""
