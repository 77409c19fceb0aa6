"""Grade a project with the course's pytest suite. docs/projects.md describes the rules."""
