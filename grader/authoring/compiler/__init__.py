"""Compile checks into stored cases, recordings and the handout's setup cell."""
