"""The two ends of a transfer of weights.

Each function's source is sent to the process that holds its object. It therefore imports what it
uses, and quotes the annotations that would be undefined there.
"""

from typing import Any


def open_checkpoint(path: str) -> "Any":
    """Return `shapes`, by state dict and key, and `read`. This can execute the file's code."""
    import functools
    import types
    import zipfile
    from collections.abc import Mapping

    import torch

    with open(path, "rb") as stream:
        head = stream.read(9)
    member_names = []
    if head.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            member_names = archive.namelist()
    shapes: dict[str, dict[str, list[int]]] = {}
    if member_names and all(name.endswith(".npy") for name in member_names):
        import numpy

        arrays = numpy.load(path)
        shapes[""] = {key: list(arrays[key].shape) for key in arrays}

        def get_tensor(group: str, key: str) -> "Any":
            return torch.from_numpy(arrays[key])

    elif not member_names and head[8:] == b"{":
        from safetensors import safe_open

        file = safe_open(path, "pt")
        shapes[""] = {key: list(file.get_slice(key).get_shape()) for key in file.keys()}  # noqa: SIM118

        def get_tensor(group: str, key: str) -> "Any":
            return file.get_tensor(key)

    else:
        content = torch.load(path, "cpu", weights_only=False, mmap=bool(member_names))
        groups, unvisited = {}, [("", content)]
        while unvisited:
            name, value = unvisited.pop(0)
            value = value.state_dict() if isinstance(value, torch.nn.Module) else value
            if isinstance(value, Mapping) and name.count("/") < 3:
                tensors = {str(k): v for k, v in value.items() if isinstance(v, torch.Tensor)}
                if tensors:
                    groups[name] = tensors
                    shapes[name] = {key: list(tensor.shape) for key, tensor in tensors.items()}
                unvisited += [(f"{name}/{key}", child) for key, child in value.items()]

        def get_tensor(group: str, key: str) -> "Any":
            return groups[group][key]

    @functools.lru_cache(maxsize=1)
    def get_flat_tensor(group: str, key: str) -> "Any":
        return get_tensor(group, key).detach().reshape(-1)

    def read_elements(group: str, key: str, start: int, stop: int) -> "Any":
        return get_flat_tensor(group, key)[start:stop]

    return types.SimpleNamespace(shapes=shapes, read=read_elements)


def open_model(model: "Any") -> "Any":
    """Return `shapes` and `storages` by key, `write` and `copy`. A lazy tensor has no shape."""
    import types

    import torch

    state = model.eval().state_dict(keep_vars=True)
    state = {key: value for key, value in state.items() if isinstance(value, torch.Tensor)}
    is_lazy = torch.nn.parameter.is_lazy

    def write_elements(key: str, shape: list[int], start: int, values: "Any") -> None:
        if is_lazy(state[key]):
            state[key].materialize(shape)
        tensor = state[key].data
        flat = tensor.reshape(-1)  # a copy if the tensor is not contiguous
        flat[start : start + len(values)] = values
        if not tensor.is_contiguous():
            tensor.copy_(flat.reshape(shape))

    def copy_tensors(read: "Any", group: str, transfers: "list[Any]") -> None:
        for key, source_key, shape in transfers:
            write_elements(key, shape, 0, read(group, source_key, 0, None))

    return types.SimpleNamespace(
        shapes={key: None if is_lazy(t) else list(t.shape) for key, t in state.items()},
        storages={key: id(tensor) for key, tensor in state.items()},
        write=write_elements,
        copy=copy_tensors,
    )
