"""Serve the URLs and models of resources to `urllib`, `requests` and `huggingface_hub`, offline."""

import functools
import io
import os
from typing import Any

from wrapt import when_imported, wrap_function_wrapper

from .download_command import INDEX_VARIABLE, find_cached_file, link_file, read_index
from .shared_files import protect_paths

__all__ = ["INDEX_VARIABLE", "install_shims"]

_HUB_FUNCTIONS = {
    "huggingface_hub.file_download": ("hf_hub_download", "try_to_load_from_cache"),
    "huggingface_hub._snapshot_download": ("snapshot_download",),
}


def install_shims() -> None:
    """Apply the patches, if the environment of this process names any resources."""
    if INDEX_VARIABLE in os.environ:
        protect_paths(read_index()["directories"])
        _patch_libraries()


@functools.cache
def _patch_libraries() -> None:
    wrappers: list[tuple[str, str, Any]] = [
        ("urllib.request", "AbstractHTTPHandler.do_open", _open_url),
        ("urllib.request", "urlretrieve", _retrieve_url),
        ("requests.adapters", "HTTPAdapter.send", _send_request),
    ]
    for module_name, names in _HUB_FUNCTIONS.items():
        wrappers += [(module_name, name, _use_shared_hub_cache) for name in names]
    for module_name, name, wrapper in wrappers:
        patch = functools.partial(wrap_function_wrapper, name=name, wrapper=wrapper)
        when_imported(module_name)(patch)


def _open_body(path: str, method: str) -> tuple[Any, dict[str, str]]:
    """Return the body and the headers of a response with the file at `path`."""
    body = io.BytesIO() if method == "HEAD" else open(path, "rb")  # noqa: SIM115
    return body, {"Content-Length": str(os.path.getsize(path))}


def _open_url(do_open: Any, _: Any, args: Any, kwargs: Any) -> Any:
    from http.client import HTTPMessage
    from urllib.response import addinfourl

    request = args[1]
    if (path := find_cached_file(request.full_url)) is None:
        return do_open(*args, **kwargs)
    body, headers = _open_body(path, request.get_method())
    message = HTTPMessage()
    for name, value in headers.items():
        message[name] = value
    response = addinfourl(body, message, request.full_url, 200)
    length = os.path.getsize(path)
    vars(response).update(msg="OK", reason="OK", length=length, getheader=message.get)
    return response


def _retrieve_url(urlretrieve: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Create a link where the original would write a copy."""
    from urllib.request import urlopen

    arguments = dict(zip(("url", "filename"), args, strict=False)) | kwargs
    url, destination = arguments.get("url"), arguments.get("filename")
    if not (isinstance(url, str) and destination and (path := find_cached_file(url))):
        return urlretrieve(*args, **kwargs)
    link_file(path, os.fspath(destination))
    with urlopen(url) as response:
        return destination, response.headers


def _send_request(send: Any, adapter: Any, args: Any, kwargs: Any) -> Any:
    from urllib3 import HTTPResponse

    request = args[0] if args else kwargs["request"]
    if (path := find_cached_file(request.url)) is None:
        return send(*args, **kwargs)
    body, headers = _open_body(path, request.method)
    response = HTTPResponse(
        body, headers, 200, reason="OK", preload_content=False, request_method=request.method
    )
    return adapter.build_response(request, response)


def _use_shared_hub_cache(function: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Ignore the arguments with which a call would bypass the cache that holds the models."""
    if "HF_HUB_OFFLINE" in os.environ:
        kwargs = {k: v for k, v in kwargs.items() if k not in ("cache_dir", "force_download")}
    return function(*args, **kwargs)
