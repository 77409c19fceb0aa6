"""The files with which a bundle installs and runs itself on Gradescope."""

from ..deployment import (
    GRADESCOPE_MODULES,
    GRADESCOPE_PACKAGES,
    PACKAGE_DIRECTORY,
    list_source_files,
)
from ..execution.isolation import DETERMINISTIC_ENVIRONMENT
from ..model.bundle import Bundle
from .software import capture_software, read_script


def build_gradescope_files(bundle: Bundle, timeout_minutes: int) -> dict[str, bytes]:
    """Return the scripts, the requirements and the grading engine, by path in the bundle.

    `timeout_minutes` is the autograder timeout in the assignment's settings on Gradescope.
    """
    variables = " ".join(f"{name}={value}" for name, value in DETERMINISTIC_ENVIRONMENT.items())
    run_script = (
        read_script("run_autograder")
        .replace("@DETERMINISTIC_ENVIRONMENT@", variables)
        .replace("@TIMEOUT_SECONDS@", str(60 * timeout_minutes))
    )
    files = {"setup.sh": read_script("setup.sh").encode(), "run_autograder": run_script.encode()}
    modules = [PACKAGE_DIRECTORY / name for name in GRADESCOPE_MODULES]
    for path in (*modules, *list_source_files(GRADESCOPE_PACKAGES)):
        files[f"engine/grader/{path.relative_to(PACKAGE_DIRECTORY).as_posix()}"] = path.read_bytes()
    return files | capture_software(bundle).build_files()
