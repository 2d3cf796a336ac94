"""The read side: built-in questions, answered from the live store."""
