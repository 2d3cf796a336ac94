"""Reads the text of a process, in SQL or in the algebra of Operators, as Steps."""
