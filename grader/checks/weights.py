"""Load a submitted checkpoint into a torch module. Only the student's process opens the file."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import CheckFailure, RemoteError
from ..rpc.client import Handle, RpcClient, get_client
from ..rpc.proxies import run_with_client
from .checkpoint_access import open_checkpoint, open_model
from .submitted import CURRENT_STUDENT

Model = TypeVar("Model")
Shapes = Mapping[str, Any]  # by key of a state dict
Transfer = tuple[str, str, list[int]]  # the model's key, the checkpoint's key, and the shape

_CHUNK_ELEMENTS = 1 << 21
_WRAPPER_NAMES = ("module", "_orig_mod")  # which DataParallel and torch.compile add to keys
_USUAL_GROUPS = ("", "/model", "/state_dict", "/model_state_dict", "/model_state", "/net")


def load_weights(model: Model, path: str | os.PathLike[str]) -> Model:
    """Copy the checkpoint at `path` into `model`, and return `model` in evaluation mode.

    `model` is a module of the student, of the reference or of the check. `path` is a torch,
    safetensors or npz file from `submitted`. Fail unless its tensors are exactly the model's.
    """
    student, name = CURRENT_STUDENT.get(), Path(path).name
    model_client = get_client(model) if isinstance(model, Handle) else None
    if isinstance(model, Handle) and model_client is not student and "()" not in model._label:
        raise ValueError(f"model must be a new instance: all students share {model._label}")
    clients = [student, *filter(None, [model_client])]
    try:
        source = run_with_client(student, open_checkpoint, os.path.abspath(path))
    except RemoteError as error:
        if isinstance(error, ModuleNotFoundError):  # the judge reports this cause
            raise
        raise CheckFailure(
            f"`{name}` does not load ({str(error)[:300]}). "
            "Save it with `torch.save(model.state_dict(), path)`."
        ) from None
    target = run_with_client(model_client, open_model, model) if model_client else open_model(model)
    try:
        group, transfers = _select_state_dict(name, source.shapes, target.shapes, target.storages)
        if model_client is student:
            target.copy(source.read, group, transfers)
        else:
            _stream_tensors(source.read, target.write, group, transfers, clients)
    finally:
        _clear_calls(clients)
    return model


def _stream_tensors(
    read: Any, write: Any, group: str, transfers: list[Transfer], clients: list[RpcClient]
) -> None:
    """Copy between processes in chunks, so that neither holds a second copy of the weights."""
    import torch

    for key, source_key, shape in transfers:
        element_count = math.prod(shape)
        for start in range(0, element_count, _CHUNK_ELEMENTS):
            stop = min(start + _CHUNK_ELEMENTS, element_count)
            values = read(group, source_key, start, stop)
            if not isinstance(values, torch.Tensor) or values.shape != (stop - start,):
                raise CheckFailure(f"The checkpoint's `{source_key}` is not a dense tensor.")
            write(key, shape, start, values)
            _clear_calls(clients)


def _clear_calls(clients: list[RpcClient]) -> None:
    """These records would keep the chunks in memory, and show them in a failure's feedback."""
    for client in clients:
        client.calls.clear()


def _select_state_dict(
    name: str, groups: Mapping[str, Shapes], expected: Shapes, storages: Mapping[str, int]
) -> tuple[str, list[Transfer]]:
    """Return the state dict in the checkpoint that fits the model, with its transfers."""
    if not expected:
        raise CheckFailure("The model has no parameters.")
    matches, errors = {}, []
    for group in sorted(groups, key=lambda g: -len(_match_keys(groups[g], expected))):
        try:
            matches[group] = _plan_transfers(groups[group], expected, storages)
        except CheckFailure as failure:
            errors.append(str(failure))
    if not matches:
        cause = errors[0] if errors else "it has no state dict"
        raise CheckFailure(f"`{name}` does not fit the model: {cause}.")
    usual_groups = [group for group in _USUAL_GROUPS if group in matches]
    if len(matches) > 1 and not usual_groups:
        listing = ", ".join(group.lstrip("/") for group in matches)
        raise CheckFailure(f"`{name}` has several state dicts ({listing}). Save only one.")
    group = next(iter(usual_groups or matches))
    return group, matches[group]


def _plan_transfers(
    actual: Shapes, expected: Shapes, storages: Mapping[str, int]
) -> list[Transfer]:
    source_keys = _match_keys(actual, expected)
    loaded_storages = {storages[key] for key in source_keys}  # safetensors omits tied weights
    missing = [
        key
        for key in expected
        if storages[key] not in loaded_storages and not key.endswith("num_batches_tracked")
    ]
    unexpected = sorted(actual.keys() - source_keys.values())
    causes = [
        f"it {verb} {', '.join(keys[:3])}" + (f" and {len(keys) - 3} more" if keys[3:] else "")
        for verb, keys in (("lacks", missing), ("has the unknown", unexpected))
        if keys
    ]
    causes += [
        f"{key} has the shape {tuple(actual[source_key])} in place of {tuple(expected[key])}"
        for key, source_key in source_keys.items()
        if expected[key] not in (None, actual[source_key])
    ]
    if causes:
        raise CheckFailure("; ".join(causes[:3]))
    return [(key, source_key, actual[source_key]) for key, source_key in source_keys.items()]


def _match_keys(actual: Shapes, expected: Shapes) -> dict[str, str]:
    """Return the key in `actual` for each key of `expected` that has one.

    Wrappers are ignored on both sides. So is a prefix of every key, such as Lightning's `model.`.
    """

    def remove_wrappers(key: str) -> str:
        return ".".join(part for part in key.split(".") if part not in _WRAPPER_NAMES)

    keys = {remove_wrappers(key): key for key in actual}
    candidates = [keys]
    if len({key.partition(".")[0] for key in keys}) == 1:
        candidates.append({key.partition(".")[2]: original for key, original in keys.items()})
    mappings = [{key: key for key in expected if key in actual}]
    mappings += [
        {key: by_name[remove_wrappers(key)] for key in expected if remove_wrappers(key) in by_name}
        for by_name in candidates
    ]
    return max(mappings, key=len)
