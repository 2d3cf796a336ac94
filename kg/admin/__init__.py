"""Looking after a store: backup, restore, export, check, prune and migrations."""
