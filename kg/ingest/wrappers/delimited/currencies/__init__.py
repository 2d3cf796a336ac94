"""Find the currencies that a workbook shows by number formats alone, which the library for cells does not read."""
