"""Workflow traces, as dispel4py and `kg.capture` send them, in S-PROV."""
