"""Divide private code into the excerpts that a leak search looks for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class ExcerptSearch:
    """Lengths are in characters without whitespace. Shorter text is repeated by coincidence."""

    min_secret_length: int
    min_excerpt_length: int
    line_count: int  # of an excerpt

    def list_excerpts(self, normalized_lines: Iterable[str]) -> Iterator[str]:
        """Yield the whole of `normalized_lines`, and each window of them, if it is long enough."""
        lines = list(filter(None, normalized_lines))
        if len(whole := "".join(lines)) >= self.min_secret_length:
            yield whole
        for start in range(len(lines) - self.line_count + 1):
            excerpt = "".join(lines[start : start + self.line_count])
            if len(excerpt) >= self.min_excerpt_length:
                yield excerpt
