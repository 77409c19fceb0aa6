"""`grader demo`: build the example assignment, generate a small class, and grade it."""

import json
from pathlib import Path

from .authoring.build import Built, build
from .authoring.scaffold import new
from .authoring.source_files import MARKDOWN_FILE
from .execution.read_allowlist import get_confinement_error
from .grading.batch import Graded, grade
from .progress import Progress, ignore_progress

_MODEL_ANSWER_PREFIX = "Leave each reading out"
_WRITTEN_ANSWER = "I would hold some readings back, and take the window that predicts them best."
# Each of these submissions is the solution notebook with some text replaced.
_REPLACEMENTS_BY_STUDENT = {
    "all-right": {},
    "sums-not-means": {" / window": ""},
    "off-centre": {"truth[window // 2 :]": "truth", "wide_windows = 'b'": "wide_windows = 'a'"},
    "messy-but-right": {
        "import numpy as np": "import numpy as np\n%matplotlib inline\ndata = open('my.csv')"
    },
    "crashes": {"    errors = ": "    __import__('os')._exit(1)\n    errors = "},
}


def demo(
    output: str | Path = "grader-demo",
    *,
    progress: Progress = ignore_progress,
) -> Graded:
    """Write the example's source, build, submissions and results to the directory `output`."""
    output_directory = Path(output)
    source_directory = output_directory / "smoothing"
    if not (source_directory / MARKDOWN_FILE).exists():
        new(source_directory)
    built = build(source_directory, output_directory / "dist", progress=progress)
    _write_submissions(built, output_directory / "submissions")
    # The submissions are this package's own code, so they may run unconfined.
    return grade(
        built.bundle,
        output_directory / "submissions",
        output_directory / "results",
        sandbox=not get_confinement_error(),
        progress=progress,
    )


def _write_submissions(built: Built, directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for student, replacements in _REPLACEMENTS_BY_STUDENT.items():
        notebook = json.loads(built.solution.read_bytes())
        for cell in notebook["cells"]:
            source = "".join(cell["source"])
            for old, replacement in replacements.items():
                source = source.replace(old, replacement)
            cell["source"] = _WRITTEN_ANSWER if source.startswith(_MODEL_ANSWER_PREFIX) else source
        (directory / f"{student}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    (directory / "blank.ipynb").write_bytes(built.student.read_bytes())
    (directory / "cut-off.ipynb").write_bytes(built.student.read_bytes()[:2000])
