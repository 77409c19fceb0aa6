"""results.db: automatic grades, manual scores and rubrics."""
