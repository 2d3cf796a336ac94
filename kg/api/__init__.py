"""The records that the client and the endpoint exchange."""
