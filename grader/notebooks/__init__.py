"""Static analysis of notebooks: cells, statements, names and dependencies."""
