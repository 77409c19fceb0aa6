"""Convert Otter and nbgrader tests and autograder archives to checks and bundles."""
