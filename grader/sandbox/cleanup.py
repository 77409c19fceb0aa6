"""Remove a sandbox's directory."""

import os
import shutil


def remove_tree(path: str) -> None:
    """Remove the directory `path`, even if it is unreadable or too deep for `shutil.rmtree`."""
    try:
        shutil.rmtree(path)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):
        if os.name == "posix":
            for command in (["chmod", "-R", "u+rwX", path], ["rm", "-rf", path]):
                os.spawnvp(os.P_WAIT, command[0], command)
