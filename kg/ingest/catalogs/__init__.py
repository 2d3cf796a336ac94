"""Defining Catalogs, and registering data in them."""
