"""Transparent proxies between a test (`client`) and a student's code (`server`) in two processes.

Unlike a check, which is written for `rpc`, such a test expects live objects. This package knows
nothing of notebooks, Otter or sandboxes: it needs only a function that exchanges bytes.
"""
