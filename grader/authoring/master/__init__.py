"""Validate a master notebook and split it into the handout, the solution and the questions."""
