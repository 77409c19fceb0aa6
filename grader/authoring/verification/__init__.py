"""Verify a build before it is written: no leak, a passing solution and a failing handout."""
