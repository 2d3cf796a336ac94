"""Python steps that write evidence for the rules, and work out what rules cannot."""
