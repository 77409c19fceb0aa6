"""Patch interactive and nondeterministic functions, so that a notebook runs unattended."""

import builtins
import contextlib
import importlib.util
import itertools
import os
import random
import sys
import warnings
from types import ModuleType
from typing import Any

from wrapt import when_imported, wrap_function_wrapper

from ..core.seeding import ENTROPY
from .incidents import IncidentKind, record_exception, record_incident
from .ipython_shims import install_ipython_shims


class NullObject:
    """Replaces `grader` and stubbed modules: every attribute access and call returns itself."""

    def __getattr__(self, name: str) -> "NullObject":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> "NullObject":
        return self


def install_shims() -> None:
    """Apply the patches. The fork server calls this before it imports the assignment's modules."""
    warnings.simplefilter("ignore")
    prompt_counter = itertools.count()

    def answer_prompt(prompt: object = "") -> str:
        record_incident(IncidentKind.PROMPT)
        if next(prompt_counter) % 1000 == 999:  # ends a loop that waits for a particular answer
            # Bundles may hold a fingerprint of this message: see `checks.fingerprint`.
            raise EOFError("nobody is there to answer input()")
        return ""

    vars(builtins).update(input=answer_prompt, display=_do_nothing, get_ipython=_get_ipython_shell)
    sys.breakpointhook = _do_nothing
    os.cpu_count = lambda: 2  # default pool sizes must not depend on the machine
    if sys.version_info >= (3, 13):
        os.process_cpu_count = os.cpu_count
    for name in ("getaddrinfo", "gethostbyname"):
        wrap_function_wrapper("socket", name, _record_failed_lookup)
    install_ipython_shims()
    _install_otter_stub()
    _install_stub_module("ipdb")
    for name in ("pdb", "IPython.core.debugger"):
        when_imported(name)(lambda module: setattr(module, "set_trace", _do_nothing))
    when_imported("getpass")(lambda module: setattr(module, "getpass", answer_prompt))
    when_imported("matplotlib.pyplot")(_configure_pyplot)
    when_imported("torch")(_configure_torch)
    when_imported("numpy.random")(_seed_numpy)

    original_seed = random.Random.seed

    def seed_from_entropy(self: random.Random, a: Any = None, version: int = 2) -> None:
        original_seed(self, ENTROPY.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed_from_entropy  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed


def install_colab_stubs() -> None:
    """Make `google.colab` importable, for a notebook that imports it outside any `try` block."""
    for name in ("google", "google.colab", "google.colab.patches", "google.colab.output"):
        _install_stub_module(name)
    drive = vars(sys.modules["google.colab"])["drive"] = NullObject()
    vars(drive)["mount"] = _mount_empty_drive


def close_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def _mount_empty_drive(mountpoint: str, *args: Any, **kwargs: Any) -> None:
    for name in ("MyDrive", "My Drive"):
        with contextlib.suppress(OSError):
            os.makedirs(os.path.join(mountpoint, name), exist_ok=True)


def _record_failed_lookup(lookup: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Record the failure here, because many download functions catch it."""
    try:
        return lookup(*args, **kwargs)
    except OSError:
        record_incident(IncidentKind.DENIED_NETWORK, args[0] if args else "")
        raise


def _install_otter_stub() -> None:
    """Make `otter.Notebook` do nothing, but keep the submodules that tests use, such as `utils`."""
    spec, null = importlib.util.find_spec("otter"), NullObject()
    module = sys.modules["otter"] = ModuleType("otter")
    module.__path__ = list((spec and spec.submodule_search_locations) or ())

    def get_attribute(name: str) -> Any:
        return importlib.import_module("otter.utils") if name == "utils" else getattr(null, name)

    vars(module)["__getattr__"] = get_attribute


def _install_stub_module(name: str) -> None:
    module = sys.modules.setdefault(name, ModuleType(name))
    vars(module).setdefault("__getattr__", NullObject().__getattr__)


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    pass


def _seed_numpy(numpy_random: Any) -> None:
    numpy_random.bit_generator.randbits = ENTROPY.getrandbits  # seeds every unseeded generator
    numpy_random.seed(ENTROPY.getrandbits(32))


def _configure_torch(torch: Any) -> None:
    torch.default_generator.manual_seed(ENTROPY.getrandbits(32))
    torch.set_num_threads(1)
    torch.set_num_threads = _do_nothing  # a fork hangs if its parent ever used two threads
    from .torch_shims import disable_compiler, unwrap_optimizer_methods

    unwrap_optimizer_methods()
    disable_compiler()


def _configure_pyplot(pyplot: Any) -> None:
    pyplot.show = lambda *args, **kwargs: pyplot.close("all")
    pyplot.pause = pyplot.waitforbuttonpress = _do_nothing


def _get_ipython_shell() -> Any:
    """Return the IPython shell. It starts on first use, because few notebooks need its magics."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    if not InteractiveShell.initialized():
        config = Config({"HistoryManager": {"enabled": False}})
        shell: Any = InteractiveShell.instance(user_module=sys.modules["__main__"], config=config)
        shell.system = shell.system_raw  # the sandbox has no terminal
        shell.enable_gui = _do_nothing  # for `%pylab`
        shell.showtraceback = lambda *args, **kwargs: record_exception(sys.exception())  # `%run`
    return InteractiveShell.instance()
