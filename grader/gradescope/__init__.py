"""Run a bundle on Gradescope: `packaging` at build time, `run` on the platform."""
