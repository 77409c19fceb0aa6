"""A digest of everything that determines a grade. A stored grade is reused while it is equal."""

import hashlib
import os
from dataclasses import replace

from ..errors import UnreadableSubmission
from ..judge.submission_kinds import load_selected_files
from ..model.bundle import Manifest
from ..model.submission import SubmissionSource
from ..submissions.files import get_size_limit, walk_within_limit


def compute_cache_key(source: SubmissionSource, manifest: Manifest, context: str) -> str:
    """`context` describes the bundle, the limits and the software."""
    content_digest = compute_content_digest(source, manifest)
    inputs = context, source.metadata, source.extraction_error, content_digest
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def compute_content_digest(source: SubmissionSource, manifest: Manifest) -> str:
    """Return a digest of the names and the contents of the submitted files."""
    digest = hashlib.sha256()
    try:
        if submission := load_selected_files(source.paths, manifest):
            file_digests = {
                n: hashlib.sha256(data).digest() for n, data in submission.files.items()
            }
            digest.update(ascii(replace(submission, files=file_digests)).encode())
            return digest.hexdigest()
        for _, name, file in walk_within_limit(source.paths, get_size_limit(manifest.artifacts)):
            with file.open("rb") as stream:
                file_digest = hashlib.file_digest(stream, "sha256").digest()
            digest.update(os.fsencode(name) + b"\0" + file_digest)
    except (OSError, UnreadableSubmission) as error:
        digest.update(type(error).__name__.encode())  # its message may have a temporary path
    return digest.hexdigest()
