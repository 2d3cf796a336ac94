"""The `kg` command: parses, calls the client, prints."""
