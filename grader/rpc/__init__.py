"""Remote calls from a check (`client`, `handle`, `proxies`) to a student's namespace (`server`).

The judge and the handout use the same client and server, so a self-check matches the grade.
This package is embedded in handouts: it must run on Python 3.10 with the standard library alone.
"""
