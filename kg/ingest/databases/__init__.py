"""Database servers, through SQLAlchemy."""
