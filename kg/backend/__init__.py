"""The QuadStore interface, Oxigraph behind it, and the workers that run users' SPARQL."""
