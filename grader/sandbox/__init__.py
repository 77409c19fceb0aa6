"""The code that runs in a submission's processes: fork server, confinement and interpreter.

A submission can read all of it from memory, so it holds no secret and never imports the judge.
"""
