"""The judge process: it alone holds the checks and the reference, and it alone computes scores."""
