"""Generated outputs: grades.csv, feedback pages and the class report."""
