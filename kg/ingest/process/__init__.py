"""The text of a process, in SQL or in the algebra of Operators, read as Steps."""
