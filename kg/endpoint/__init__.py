"""The Flask app: every feature, offered once."""
