"""Reference implementations of the course, one module per topic."""
