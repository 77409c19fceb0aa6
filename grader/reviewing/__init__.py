"""`grader review`: score written answers and override automatic scores in the browser."""
