"""Options and images for the tests that need Podman or Docker. `make test-container` runs them."""

import errno
import json
import os

import pytest


def get_image_names(variable):
    """Return the images in an environment variable, or skip the test so that it pulls none."""
    if not (names := os.environ.get(variable, "").split()):
        pytest.skip(f"`make test-container` sets {variable}")
    return names


def write_profile_without_landlock(directory):
    """Return the option with which a container's kernel appears to have no Landlock."""
    rule = {
        "names": ["landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"],
        "action": "SCMP_ACT_ERRNO",
        "errnoRet": errno.ENOSYS,
    }
    path = directory / "seccomp.json"
    path.write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule]}))
    return f"--security-opt=seccomp={path}"
