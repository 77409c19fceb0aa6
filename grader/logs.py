"""Configure the standard `logging` output of the `grader` logger, for `--verbose`."""

import logging

_FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"


def configure_logging(verbose: bool) -> None:
    """If `verbose`, write this package's records of every level to standard error."""
    logger = logging.getLogger(__package__)
    if verbose and not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(_FORMAT))
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)


def is_verbose() -> bool:
    return logging.getLogger(__package__).isEnabledFor(logging.DEBUG)
