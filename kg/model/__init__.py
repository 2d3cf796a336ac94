"""Changes, callers, errors, settings, and the records that wrappers return."""
