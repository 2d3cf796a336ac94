"""Runs rules incrementally, and explains what they conclude. It knows nothing of Datasets. Start at `fixpoint`."""
