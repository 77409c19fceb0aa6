"""Measure an assignment's checks on mutants, mistakes, alternatives and many seeds."""
