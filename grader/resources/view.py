"""Make cached resources appear, as links, where an assignment's code expects them."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import GraderError
from ..model.resources import Resource
from ..sandbox import download_command, resource_shims
from ..sandbox.cleanup import remove_tree
from . import cache

# A directory with more files is one link, because each sandbox would be slow to create them all.
MAX_LINKED_FILES = 1000
_CA_FILES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem", "/etc/ssl/cert.pem")


class ResourceView:
    """What a process needs to use `resources` offline. Its own files are in `root`/resources."""

    def __init__(self, resources: Sequence[Resource], root: Path) -> None:
        self.links: dict[str, Path] = {}  # targets, by name relative to the working directory
        self.readable_paths: list[str] = []
        self._resources, self._directory = resources, root / "resources"
        for resource in resources:
            self.readable_paths.append(str(cache.get_files_directory(resource.digest)))
            if resource.path:
                self.links |= _list_links(resource.path, cache.get_cached_path(resource))
        if resources:
            if not self._directory.exists():  # a launcher and its judge share it
                self._write_directory()
            self.readable_paths.append(str(self._directory))
        if any(resource.model_names for resource in resources):
            import ssl

            # The Hub's client loads the public root certificates even when it is offline.
            self.readable_paths += [ssl.get_default_verify_paths().openssl_cafile, *_CA_FILES]

    def get_environment(self, search_path: str) -> dict[str, str]:
        """Return the variables to set in a process whose PATH is `search_path`."""
        if not self._resources:
            return {}
        environment = {resource_shims.INDEX_VARIABLE: str(self._directory / "index.json")}
        if any(resource.url for resource in self._resources):
            environment["PATH"] = f"{self._directory / 'bin'}{os.pathsep}{search_path}"
        if any(resource.model_names for resource in self._resources):
            environment |= {"HF_HUB_CACHE": str(self._directory / "hub"), "HF_HUB_OFFLINE": "1"}
            environment |= {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
            # Their threads would prevent snapshots.
            environment |= {"TOKENIZERS_PARALLELISM": "false", "HF_DEACTIVATE_ASYNC_LOAD": "1"}
        return environment

    def _write_directory(self) -> None:
        (self._directory / "bin").mkdir(parents=True)
        files_by_url = {r.url: str(cache.get_cached_path(r)) for r in self._resources if r.url}
        index = {"urls": files_by_url, "directories": self.readable_paths}
        (self._directory / "index.json").write_text(json.dumps(index))
        python = shlex.join([sys.executable, "-I", "-S", download_command.__file__])
        commands = {name: f"{python} {name}" for name in ("wget", "curl")}
        commands["gunzip"] = "gzip --decompress --force"  # otherwise it refuses a link
        for name, command in commands.items():
            (self._directory / "bin" / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self._directory / "bin" / name).chmod(0o755)
        for resource in self._resources:
            for name in resource.model_names:
                _write_hub_repository(self._directory / "hub", name, resource)


def require_cached(resources: Sequence[Resource]) -> None:
    if missing := [r.label for r in resources if not cache.get_cached_path(r).exists()]:
        raise GraderError(
            f"These resources are not in {cache.get_cache_directory()}: {', '.join(missing)}. "
            "Run `python -m grader.resources BUNDLE` on this machine."
        )


def create_links(directory: Path, links: Mapping[str, Path]) -> None:
    """Create symbolic links under `directory`, in place of any file or directory in their way."""
    for name, target in links.items():
        path = directory / name
        for parent in Path(name).parents[:-1]:
            if (directory / parent).is_file():
                (directory / parent).unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            remove_tree(str(path))
        path.unlink(missing_ok=True)
        path.symlink_to(target)


@contextlib.contextmanager
def use_resources(resources: Sequence[Resource], directory: Path) -> Iterator[None]:
    """Give this process the view of a sandbox whose working directory is `directory`."""
    if not resources:
        yield
        return
    view = ResourceView(resources, directory.parent)
    create_links(directory, view.links)
    variables = view.get_environment(os.environ.get("PATH", os.defpath))
    originals = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    resource_shims.install_shims()
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(originals)


def _list_links(name: str, path: Path) -> dict[str, Path]:
    """Link each file if possible: `os.walk` and `Path.rglob` do not enter a linked directory."""
    files = cache.list_files(path)
    if not 0 < len(files) <= MAX_LINKED_FILES:
        return {name: path}
    return {f"{name}/{relative_name}": file for relative_name, file in files.items()}


def _write_hub_repository(hub_directory: Path, name: str, resource: Resource) -> None:
    """Write a model in the documented layout of `huggingface_hub`'s cache."""
    directory = hub_directory / "--".join(["models", *name.split("/")])
    (directory / "refs").mkdir(parents=True, exist_ok=True)
    (directory / "refs/main").write_text(resource.revision)
    files = cache.list_files(cache.get_cached_path(resource))
    create_links(directory / "snapshots" / resource.revision, files)
