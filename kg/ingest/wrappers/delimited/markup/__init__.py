"""Spreadsheets that are saved as markup: HTML tables, and the XML of Excel 2003."""
