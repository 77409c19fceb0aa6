"""Read each supported source format into a master notebook."""
