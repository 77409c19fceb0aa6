"""Primitives shared by the judge, the sandbox and handouts: codec, comparison, errors, seeding.

This package is embedded in handouts: it must run on Python 3.10 with the standard library alone.
"""
