"""The sandbox's side of a project: a pytest session that the judge controls, test by test.

`messages` is the only module that the judge imports. The others import pytest.
"""
