"""What has been pushed: the documents, and those of their statements that missed what they were meant for."""
