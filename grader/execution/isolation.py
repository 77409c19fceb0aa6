"""How submissions are isolated, and the environment variables of the processes that run them."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

# Results must not depend on the number of cores, and a fork must not inherit a thread pool.
DETERMINISTIC_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "Agg",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
_INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "SYSTEMROOT", "OPENBLAS_CORETYPE")


@dataclass(frozen=True)
class Isolation:
    confined: bool = True  # with Landlock and seccomp
    denied_paths: tuple[Path, ...] = ()  # unreadable even if they are among the libraries
    fork: bool = hasattr(os, "fork")
    user_id: int | None = None  # runs submissions when they are not confined
    landlock_abi: int | None = None  # restricts Landlock to the features of an older kernel
    use_namespaces: bool = True  # if the kernel allows them: see `sandbox.paths`


def build_sandbox_environment(home: Path, uses_gpu: bool) -> dict[str, str]:
    """Return the variables of a fork server. Nothing else of the instructor's is inherited."""
    environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    environment |= DETERMINISTIC_ENVIRONMENT | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "USER": "student",
        "LANG": "C.UTF-8",
        "MPLCONFIGDIR": str(platformdirs.user_cache_path("grader") / "matplotlib"),
        "JOBLIB_MULTIPROCESSING": "0",
        "PIP_NO_INDEX": "1",
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    }
    if uses_gpu:  # each sandbox selects its GPU, and the fork server must not initialize CUDA
        del environment["CUDA_VISIBLE_DEVICES"]
        environment["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    return environment
