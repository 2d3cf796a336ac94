"""What follows from a Change."""
