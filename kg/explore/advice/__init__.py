"""Advises orchestrators what to run, whether to, and with how many resources."""
