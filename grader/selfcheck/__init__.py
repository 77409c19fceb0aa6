"""The `grader` object of a handout, and the display of check results there and in feedback.

This package is embedded in handouts: it must run on Python 3.10 with the standard library alone.
"""
