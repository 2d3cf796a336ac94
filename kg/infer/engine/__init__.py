"""The rule engine. `step` is its door, and `fixpoint` its heart."""
