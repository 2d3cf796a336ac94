"""Follows the log: triggers and delivery."""
