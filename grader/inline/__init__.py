"""Run an imported Otter or nbgrader test against a namespace.

This package is embedded in handouts: it must run on Python 3.10 with the standard library alone.
"""
