"""Turns workflow traces, as dispel4py and `kg.capture` send them, into a Change in S-PROV."""
