"""Read RDF files, to describe them in VoID."""
