"""Identify the students and their files in directories and LMS downloads."""
