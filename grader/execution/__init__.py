"""The judge's side of the sandbox: launch it, enforce limits, and replay after a fault."""
