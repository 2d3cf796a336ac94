"""Describes Datasets for others: in DCAT, DCAT-AP, schema.org and Croissant, and the graph itself in VoID."""
