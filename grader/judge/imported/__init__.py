"""Decide in which process each Otter or nbgrader test runs, and run it there."""
