"""Fetch and pin the resources that assignment.toml declares, and reject any that is private."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from nbformat.v4 import new_markdown_cell

from ..errors import GraderError
from ..executors.worker_process import WorkerProcess
from ..model.bundle import Bundle
from ..model.resources import Resource
from ..resources import cache
from ..resources.fetching import download_file, download_model, make_hub_error
from ..resources.view import MAX_LINKED_FILES
from .assignment_config import CONFIG_FILE, AssignmentConfig, ResourceConfig
from .colab import format_colab_link
from .model import AssignmentSource, SourceCell, Warn

PRIVATE_DIRECTORIES = ("judge_files", "solution_files", "solutions")

_MAX_BUNDLED_BYTES = 50 << 20  # of one file, without a warning
# Weights for other frameworks than torch, and those that a safetensors file supersedes.
_FOREIGN_WEIGHTS = (
    *("*.h5", "*.msgpack", "*.ot", "*.onnx", "*.onnx_data", "*.tflite", "*.gguf"),
    *("onnx/*", "openvino/*", "coreml/*"),
)
_PICKLED_WEIGHTS = (".bin", ".pt", ".pth", ".ckpt")
# The Hub redirects a name without an organization, such as "gpt2", to these.
_LEGACY_ORGANIZATIONS = {
    *("albert", "almanach", "distilbert", "FacebookAI", "google-bert", "google-t5"),
    *("openai-community", "transfo-xl", "xlnet"),
}


def add_resources(
    bundle: Bundle, config: AssignmentConfig, source: AssignmentSource, warn: Warn
) -> None:
    """Pin the resources in `bundle`'s manifest, and warn about files that should be resources."""
    private_paths = [source.directory / name for name in bundle.judge_files]  # as Otter lists them
    private_paths += [*source.list_private_paths(), *source.directory.glob("*.ipynb")]
    resources = pin_resources(config.resources, source.directory, private_paths)
    _reject_path_conflicts(resources, [*bundle.files, *bundle.judge_files])
    bundle.manifest.resources = resources
    for name, content in bundle.files.items():
        if len(content) > _MAX_BUNDLED_BYTES:
            warn(
                f"{name} ({len(content) >> 20:,} MB) is copied into the bundle and every sandbox. "
                f"Declare it as a resource in {CONFIG_FILE} instead."
            )
    local_names = [*bundle.files, *(r.path for r in resources if r.path and not r.url)]
    if config.colab and local_names:
        warn(
            f"Colab opens only the notebook, so students must upload {', '.join(local_names[:5])}. "
            "A resource with a `url` is downloaded for them."
        )


def add_colab_link(source: AssignmentSource, handout_url: str) -> None:
    node = new_markdown_cell(format_colab_link(handout_url))
    source.cells.insert(0, SourceCell(node, str(source.directory / CONFIG_FILE)))


def pin_resources(
    configs: Sequence[ResourceConfig], directory: Path, private_paths: Iterable[Path]
) -> list[Resource]:
    """Store the resources of the assignment in `directory` in the cache, and describe them.

    No resource may contain a copy of a file at or under `private_paths` or `PRIVATE_DIRECTORIES`.
    """
    if not configs:
        return []
    private_files = [
        file
        for path in (*private_paths, *(directory / name for name in PRIVATE_DIRECTORIES))
        for file in ([path] if path.is_file() else cache.list_source_files(path).values())
    ]
    # `huggingface_hub` reads its settings on import, and the judge will need other ones.
    with WorkerProcess(_pin_all_resources, configs, directory, private_files) as worker:
        return worker.apply(list)


def _reject_path_conflicts(resources: Sequence[Resource], file_names: Iterable[str]) -> None:
    """Reject a resource whose path equals, contains or is inside that of another, or of a file."""
    paths = [PurePosixPath(resource.path) for resource in resources if resource.path]
    pairs = [
        *itertools.combinations(paths, 2),
        *itertools.product(paths, map(PurePosixPath, file_names)),
    ]
    for first, second in pairs:
        if first.is_relative_to(second) or second.is_relative_to(first):
            raise GraderError(
                f"{CONFIG_FILE}: the resource {first} overlaps {second}. Give it another `path`."
            )


def _pin_all_resources(
    configs: Sequence[ResourceConfig], directory: Path, private_files: list[Path]
) -> list[Resource]:
    resources = []
    for number, config in enumerate(configs, 1):
        try:
            if config.huggingface:
                resources.append(_pin_model(config.huggingface, config.revision, config.include))
            else:
                resources.append(_pin_path(config, directory, private_files))
        except GraderError as error:
            location = f"{directory / CONFIG_FILE}, [[resource]] {number}"
            raise GraderError(f"{location}: {error}") from None
    return resources


def _pin_path(config: ResourceConfig, directory: Path, private_files: list[Path]) -> Resource:
    path, sha256 = PurePosixPath(str(config.path).replace("\\", "/")), (config.sha256 or "").lower()
    if config.url:
        digest = download_file(config.url, sha256, path.name)
        _reject_private_files(cache.list_files(cache.get_files_directory(digest)), private_files)
        return Resource(digest, _measure_entry(digest), str(path), url=config.url, sha256=sha256)
    source = (directory / Path(str(config.source)).expanduser()).resolve()
    if directory.is_relative_to(source):
        raise GraderError(f"`source` {source} contains the assignment, and so its solution.")
    files = {path.name: source} if source.is_file() else cache.list_source_files(source)
    if not files:
        raise GraderError(f"`source` {source} does not exist, or has no files.")
    if sha256 and (source.is_dir() or cache.hash_file(source) != sha256):
        raise GraderError(f"`source` {source} is not a file with the sha256 {sha256}.")
    if len(files) > MAX_LINKED_FILES and len(path.parts) > 1:
        raise GraderError(
            f"A directory with more than {MAX_LINKED_FILES:,} files needs a top-level `path`, such "
            f"as {path.parts[0]!r}: code that searches its parent would not find them at grading."
        )
    _reject_private_files(files, private_files)
    digest = cache.store_files(files)
    return Resource(digest, _measure_entry(digest), str(path), is_directory=source.is_dir())


def _reject_private_files(files: dict[str, Path], private_files: list[Path]) -> None:
    private_sizes = {path.stat().st_size for path in private_files} - {0}
    suspects = {name: path for name, path in files.items() if path.stat().st_size in private_sizes}
    originals = {cache.hash_file(path): path for path in private_files} if suspects else {}
    for name, path in suspects.items():
        if original := originals.get(cache.hash_file(path)):
            raise GraderError(
                f"{name} has the content of the private file {original}, "
                "but students can read every resource."
            )


def _pin_model(name: str, revision: str | None, patterns: list[str]) -> Resource:
    from huggingface_hub import HfApi

    try:
        info = HfApi().model_info(name, revision=revision)
    except Exception as error:
        raise make_hub_error(name, error) from None
    file_names = select_model_files([file.rfilename for file in info.siblings or ()], patterns)
    if not file_names:
        raise GraderError(f"No file of {name} matches `include`.")
    commit = str(info.sha)
    # The digest depends on the content, so this file saves a download in each later build.
    key = hashlib.sha256(json.dumps([info.id, commit, file_names]).encode()).hexdigest()
    digest_file = cache.get_cache_directory() / f"model-{key}"
    if not (digest_file.exists() and cache.is_cached(digest := digest_file.read_text())):
        digest = download_model(info.id, commit, file_names)
        digest_file.write_text(digest)
    organization, _, short_name = info.id.partition("/")
    aliases = [short_name] if organization in _LEGACY_ORGANIZATIONS else []
    return Resource(
        digest,
        _measure_entry(digest),
        is_directory=True,
        model_names=list(dict.fromkeys([info.id, name, *aliases])),
        revision=commit,
        model_files=file_names,
    )


def select_model_files(names: list[str], patterns: list[str]) -> list[str]:
    """Return the `names` that match `patterns`; by default, those that torch needs."""
    if patterns:
        return sorted(name for name in names if any(fnmatchcase(name, p) for p in patterns))
    superseded = {PurePosixPath(name).parent for name in names if name.endswith(".safetensors")}
    return sorted(
        name
        for name in names
        if not any(fnmatchcase(name, pattern) for pattern in _FOREIGN_WEIGHTS)
        if not (name.endswith(_PICKLED_WEIGHTS) and PurePosixPath(name).parent in superseded)
    )


def _measure_entry(digest: str) -> int:
    files = cache.list_files(cache.get_files_directory(digest))
    return sum(path.stat().st_size for path in files.values())
