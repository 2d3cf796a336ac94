"""The records of the REST API, as Changes."""
