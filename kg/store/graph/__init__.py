"""Views of the graph, transactions on it, the precedence of origins, and the commit log."""
