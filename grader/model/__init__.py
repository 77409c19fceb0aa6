"""The data model: bundles, submissions and grades, and the stored schema of bundle.zip."""
