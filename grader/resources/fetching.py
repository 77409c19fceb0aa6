"""Download or copy resources into the cache, and verify them."""

import contextlib
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import GraderError
from ..model.bundle import Manifest
from ..model.bundle_file import HANDOUT_DIRECTORY, SOLUTION_DIRECTORY
from ..model.resources import Resource
from ..progress import Progress, ignore_progress
from . import cache

_DOWNLOAD_TIMEOUT = 60  # seconds without data


def fetch_bundle_resources(
    manifest: Manifest, bundle_path: Path, progress: Progress = ignore_progress
) -> None:
    """Complete the cache, or raise one `GraderError` that lists each unavailable resource.

    A resource without a URL is copied from the handout's directory beside the bundle.
    """
    build_directory = bundle_path if bundle_path.is_dir() else bundle_path.parent
    errors = []
    for resource in manifest.resources:
        if not cache.is_cached(resource.digest):
            progress(f"fetching {resource.label}", 0, 0)
            try:
                _fetch_resource(resource, build_directory / HANDOUT_DIRECTORY)
            except GraderError as error:
                errors.append(f"{resource.label}: {error}")
    for file in manifest.solution_artifacts:  # optional: they only serve to diagnose a machine
        if not cache.is_cached(file.digest):
            with contextlib.suppress(OSError, GraderError):
                path = build_directory / SOLUTION_DIRECTORY / file.path
                cache.store_files({file.path: path}, is_private=True)
    if errors:
        raise GraderError("\n  ".join(["Resources are missing, so nothing was graded.", *errors]))


def copy_local_resources(resources: Iterable[Resource], directory: Path) -> None:
    """Copy the `resources` that a handout cannot download to their paths under `directory`."""
    for resource in resources:
        if resource.path and not resource.url:
            target = directory / resource.path
            files = cache.list_files(cache.get_files_directory(resource.digest))
            cache.copy_files(files, target if resource.is_directory else target.parent)


def download_file(url: str, sha256: str, file_name: str) -> str:
    """Store the file at `url` in the cache unless it is there, and return the entry's digest."""
    digest = cache.compute_digest({file_name: sha256})
    if cache.is_cached(digest):
        return digest
    import pooch

    with cache.stage_entry() as directory:
        try:
            pooch.HTTPDownloader(timeout=_DOWNLOAD_TIMEOUT, chunk_size=1 << 20)(
                url, str(directory / file_name), None
            )
        except OSError as error:
            raise GraderError(f"Cannot download {url}: {error}.") from None
        if (actual := cache.hash_file(directory / file_name)) != sha256:
            raise GraderError(f"The file at {url} has sha256 {actual}, but {sha256} is expected.")
        return cache.commit_entry(directory)


def download_model(repository: str, revision: str, file_names: Sequence[str]) -> str:
    """Store files of a Hugging Face model in the cache, and return the entry's digest."""
    from huggingface_hub import hf_hub_download

    with cache.stage_entry() as directory:
        try:
            for name in file_names:
                hf_hub_download(repository, name, revision=revision, local_dir=directory)
        except Exception as error:  # its HTTP client's errors have no stable base class
            raise make_hub_error(repository, error) from None
        shutil.rmtree(directory / ".cache", ignore_errors=True)  # the client's own metadata
        return cache.commit_entry(directory)


def make_hub_error(repository: str, error: Exception) -> GraderError:
    cause = " ".join(str(error).split())[:300]
    return GraderError(f"Cannot download {repository} from Hugging Face: {cause}")


def _fetch_resource(resource: Resource, handout_directory: Path) -> None:
    path = handout_directory / resource.path
    if resource.url:
        digest = download_file(resource.url, resource.sha256, resource.file_name)
    elif resource.model_names:
        digest = download_model(resource.model_names[0], resource.revision, resource.model_files)
    elif resource.is_directory and path.is_dir():
        digest = cache.store_files(cache.list_source_files(path))
    elif path.is_file():
        digest = cache.store_files({resource.file_name: path})
    else:
        raise GraderError(
            f"It is neither in {cache.get_cache_directory()} nor at {path}. "
            f"Copy the build's {handout_directory.name} directory along with the bundle."
        )
    if digest != resource.digest:
        origin = path if resource.path else f"Revision {resource.revision}"
        raise GraderError(f"{origin} differs from what the assignment was built with.")
