"""Read database servers through SQLAlchemy."""
