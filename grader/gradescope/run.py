"""Grade one submission in Gradescope's directory layout, and write its results.json."""

import contextlib
import json
import os
import sys
from pathlib import Path

from ..execution.container_isolation import select_container_isolation
from ..execution.limits import Limits
from ..judge.judge import Judge
from ..judge.settings import JudgeSettings
from ..model.bundle_file import read_bundle
from ..model.grades import Grade
from ..model.submission import SubmissionSource
from .checkpoints import CheckpointingExecutor
from .platform_limits import PlatformLimits
from .results import build_results


def run_autograder(
    root_directory: Path, platform_limits: PlatformLimits, use_landlock: bool = True
) -> None:
    """Grade submission/ with the bundle in source/, both in `root_directory`, into results/."""
    bundle, _ = read_bundle(root_directory / "source")
    manifest = bundle.manifest

    def save_grade(grade: Grade) -> None:
        results = build_results(grade, manifest, platform_limits.exceeded)
        temporary_path = root_directory / "results/.partial"
        temporary_path.write_text(json.dumps(results, allow_nan=False))
        temporary_path.replace(root_directory / "results/results.json")

    settings = JudgeSettings(
        limits=Limits(manifest.timeout, manifest.memory, host=platform_limits),
        isolation=select_container_isolation((root_directory,), use_landlock),
    )
    with contextlib.closing(Judge(bundle, settings)) as judge:
        grade = judge.grade(
            SubmissionSource("submission", [root_directory / "submission"]),
            lambda executor: CheckpointingExecutor(executor, manifest, platform_limits, save_grade),
        )
        save_grade(grade)
    print(*grade.cause_notes, *grade.staff_notes, sep="\n")  # only staff see standard output
    for resource in sorted(platform_limits.exceeded):
        print(f"The {resource} limit stopped this run. To finish it, raise that limit and rerun.")


if __name__ == "__main__":
    run_autograder(
        Path(sys.argv[1]),
        PlatformLimits(seconds=float(sys.argv[2])),
        use_landlock=not os.environ.get("GRADER_WITHOUT_LANDLOCK"),
    )
