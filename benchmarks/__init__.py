"""Speed benchmarks, with Otter and nbgrader for comparison. docs/performance.md has results."""
