"""The exceptions that describe invalid input."""


class GraderError(Exception):
    """An error that the user can fix. The message names its location, its cause and the remedy."""


class UnreadableSubmission(Exception):
    """A submission cannot be graded. It gets a row with this message, and the run continues."""


class WrongAssignment(UnreadableSubmission):
    """A submission is readable, but belongs to another assignment."""
