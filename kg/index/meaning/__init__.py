"""Search by meaning: a model that turns texts into vectors, and the index of those vectors."""
