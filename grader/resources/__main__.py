"""`python -m grader.resources BUNDLE`: fetch a bundle's resources without grading."""

import sys
from pathlib import Path

from ..errors import GraderError
from ..model.bundle_file import read_bundle
from .fetching import fetch_bundle_resources

if __name__ == "__main__":
    try:
        if len(sys.argv) != 2:
            raise GraderError("Usage: python -m grader.resources BUNDLE")
        bundle_path = Path(sys.argv[1])
        fetch_bundle_resources(read_bundle(bundle_path)[0].manifest, bundle_path)
    except GraderError as error:
        sys.exit(str(error))
