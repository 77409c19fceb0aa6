"""The sandbox's `wget` and `curl`, which provide the URLs of resources and fail for any other.

It runs as a script, without the package: `download_command.py wget|curl ARGUMENT...`.
"""

import argparse
import json
import os
import shutil
import sys
from typing import Any
from urllib.parse import unquote, urlsplit

INDEX_VARIABLE = "GRADER_RESOURCE_INDEX"  # names the file that `resources.view` writes

_STANDARD_OUTPUT = "-"
_FAILURE_STATUS = 4  # wget's status for a network failure


def read_index() -> dict[str, Any]:
    """Return `urls`, the cached file of each URL, and `directories`, those of all resources."""
    if INDEX_VARIABLE not in os.environ:
        return {"urls": {}, "directories": []}
    with open(os.environ[INDEX_VARIABLE], encoding="utf-8") as stream:
        return json.load(stream)


def find_cached_file(url: str) -> str | None:
    """Return the file of the resource at `url`. The scheme, quoting and fragment may differ."""

    def normalize_url(text: str) -> str:
        return unquote(text.partition("://")[2].partition("#")[0])

    files = {normalize_url(declared): path for declared, path in read_index()["urls"].items()}
    return files.get(normalize_url(url))


def link_file(cached_file: str, destination: str) -> None:
    if os.path.lexists(destination):
        os.unlink(destination)
    os.symlink(cached_file, destination)


def run_command(command: str, arguments: list[str]) -> int:
    """Return the exit status. Options that do not select the destination are ignored."""
    parser = argparse.ArgumentParser(command, add_help=False, allow_abbrev=False)
    if command == "wget":
        parser.add_argument("-O", "--output-document", dest="output")
        parser.add_argument("-P", "--directory-prefix", dest="directory", default="")
        combinable_flags = "qcNv"
    else:
        parser.add_argument("-o", "--output")
        parser.add_argument("-O", "--remote-name", action="store_true")
        parser.add_argument("--output-dir", dest="directory", default="")
        combinable_flags = "sSLfkJ#"
    for flag in combinable_flags:  # as in `-qO-` and `-sLo FILE`
        parser.add_argument(f"-{flag}", action="store_true")
    options, other_arguments = parser.parse_known_args(arguments)
    urls = [argument for argument in other_arguments if "://" in argument]
    for url in urls or [""]:
        if (cached_file := find_cached_file(url)) is None:
            print(f"{command}: {url} is not a resource of this assignment", file=sys.stderr)
            return _FAILURE_STATUS
        name = options.output
        if name is None and (command == "wget" or options.remote_name):
            name = unquote(os.path.basename(urlsplit(url).path)) or "index.html"
        if name in (None, _STANDARD_OUTPUT):
            with open(cached_file, "rb") as stream:
                shutil.copyfileobj(stream, sys.stdout.buffer)
            continue
        is_explicit = command == "wget" and options.output  # `-O` overrides `-P`
        destination = name if is_explicit else os.path.join(options.directory, name)
        os.makedirs(os.path.dirname(destination) or ".", exist_ok=True)
        link_file(cached_file, destination)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(sys.argv[1], sys.argv[2:]))
