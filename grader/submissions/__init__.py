"""Load one student's files and convert the selected notebook to a `Program` of statements."""
