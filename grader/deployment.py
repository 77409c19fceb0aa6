"""The parts of this package that are copied to, or readable in, other environments."""

from collections.abc import Iterable
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent

# Embedded in handouts. These run on Python 3.10 and import third-party libraries only on use.
HANDOUT_PACKAGES = ("core", "inline", "rpc", "checks", "selfcheck")
# Readable by submissions. These hold no secret.
SANDBOX_PACKAGES = ("core", "inline", "rpc", "proxy", "sandbox")
# Copied into bundle.zip, so that it can grade on Gradescope.
GRADESCOPE_PACKAGES = (
    *HANDOUT_PACKAGES,
    *("proxy", "sandbox", "model", "notebooks", "submissions", "execution", "judge", "gradescope"),
    "resources",
)
GRADESCOPE_MODULES = ("__init__.py", "deployment.py", "errors.py", "progress.py")
# The distributions that the Gradescope packages import.
GRADESCOPE_DEPENDENCIES = (
    *("ipython", "landlockpy", "msgspec", "numpy"),
    *("platformdirs", "psutil", "pyseccomp", "wrapt"),
)


def list_source_files(packages: Iterable[str]) -> list[Path]:
    return sorted(path for name in packages for path in (PACKAGE_DIRECTORY / name).rglob("*.py"))
