"""Summarize a value so that it can be recognized despite rounding, but not reconstructed.

Bundles store the fingerprints of declared mistakes, so the algorithm is part of the bundle format.
So is everything that is fingerprinted: the results of a check's calls, including the keys of their
dicts, and the message of any exception that is raised inside the student's code.
"""

from __future__ import annotations

import math
import zlib
from typing import Any

from ..core.library_types import is_instance, is_table
from ..core.scalar_keys import get_scalar_key

_PROJECTION_COUNT = 6
_MAX_MAGNITUDE = 1e150  # larger numbers count as infinite, so that sums cannot overflow


def compute_fingerprint(value: Any) -> list[Any]:
    """Return `[checksum, magnitude, *projections]` for a nested `value`.

    `checksum` covers its structure and strings. `magnitude` is the sum of its numbers' absolute
    values, and each projection is a sum of those numbers with fixed weights.
    """
    structure: list[Any] = []
    sums = [0.0] * (1 + _PROJECTION_COUNT)
    number_count = 0

    def add_item(item: Any) -> None:
        nonlocal number_count
        if is_instance(item, "torch", "Tensor"):
            item = item.detach().cpu()
            item = item.tolist() if item.is_complex() else item.double().numpy()
        if isinstance(item, complex):
            item = item.real, item.imag
        if is_instance(item, "numpy", "ndarray") or is_instance(item, "numpy", "generic"):
            if item.dtype.kind not in "biuf" or item.ndim == 0:
                return add_item(item.tolist())
            import numpy as np

            flat = item.astype(float).ravel()
            is_finite = np.abs(flat) < _MAX_MAGNITUDE
            structure.append((item.shape, int(is_finite.sum())))
            flat, positions = np.where(is_finite, flat, 0), number_count + 1 + np.arange(flat.size)
            sums[0] += float(np.abs(flat).sum())
            for frequency in range(1, _PROJECTION_COUNT + 1):
                sums[frequency] += float(flat @ np.cos(frequency * positions))
            number_count += flat.size
        elif isinstance(item, (int, float)):
            is_finite = abs(item) < _MAX_MAGNITUDE
            structure.append(is_finite)
            number_count += 1
            if is_finite:
                sums[0] += abs(float(item))
                for frequency in range(1, _PROJECTION_COUNT + 1):
                    sums[frequency] += float(item) * math.cos(frequency * number_count)
        elif isinstance(item, (list, tuple, dict)):
            structure.append(len(item))
            for child in item.items() if isinstance(item, dict) else item:
                add_item(child)
        elif isinstance(item, (str, type(None))):
            structure.append(item)
        elif is_table(item):
            from ..core.table_columns import summarize_table

            add_item(summarize_table(item))
        else:
            structure.append(get_scalar_key(item) or "object")

    add_item(value)
    return [zlib.crc32(ascii(structure).encode()), *sums]


def match_fingerprints(first: list[Any], second: list[Any]) -> bool:
    """Return whether two fingerprints come from values that are equal up to rounding."""
    tolerance = 1e-6 * max(first[1], second[1]) + 1e-12
    sums = zip(first[1:], second[1:], strict=True)
    return first[0] == second[0] and all(abs(a - b) <= tolerance for a, b in sums)
