"""Read-only data that a bundle identifies by digest, but does not contain."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Resource:
    """A file, a directory or a Hugging Face model. docs/formats.md describes each field."""

    digest: str  # of its files' names and content: see `resources.cache.compute_digest`
    size: int  # bytes
    path: str = ""  # relative to the working directory; empty for a model
    is_directory: bool = False
    url: str = ""
    sha256: str = ""  # of the file at `url`
    model_names: list[str] = field(default_factory=list)  # the repository id, then its aliases
    revision: str = ""  # a commit of the repository
    model_files: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.path or self.model_names[0]

    @property
    def file_name(self) -> str:
        """The name of a single file in its cache entry."""
        return PurePosixPath(self.path).name
