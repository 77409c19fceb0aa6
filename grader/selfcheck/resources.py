"""Download the resources that a student's working directory lacks, with the standard library."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

_DOWNLOAD_TIMEOUT = 60  # seconds without data
_CHUNK_BYTES = 1 << 20


def fetch_missing_resources(resources: list[tuple[str, str, str, int]]) -> None:
    """Each item is a path, a URL or "", a SHA-256 and a size. An existing file is never replaced.

    A failure is printed and not raised, so that the self-checks work without the resource.
    """
    for name, url, sha256, size in resources:
        path = Path(name)
        if path.exists():
            if url and path.stat().st_size != size:
                print(f"{name} differs from {url}. Delete it, and run this cell again.")
        elif not url:
            print(f"{name} is missing. Copy it from the handout's directory to {Path.cwd()}.")
        else:
            print(f"Downloading {name} ({size / 1e6:,.1f} MB)")
            try:
                _download_file(url, sha256, path)
            except Exception as error:
                print(f"Cannot download {url}: {error}. Run this cell again to retry.")


def _download_file(url: str, sha256: str, path: Path) -> None:
    from urllib.request import Request, urlopen

    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path, digest = path.with_name(f".{path.name}.{os.getpid()}"), hashlib.sha256()
    request = Request(url, headers={"User-Agent": "grader"})  # some hosts reject urllib's
    try:
        with (
            urlopen(request, timeout=_DOWNLOAD_TIMEOUT) as source,
            partial_path.open("wb") as target,
        ):
            while chunk := source.read(_CHUNK_BYTES):
                digest.update(chunk)
                target.write(chunk)
        if digest.hexdigest() != sha256:
            raise ValueError(f"its sha256 is {digest.hexdigest()}, but {sha256} is expected")
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)
