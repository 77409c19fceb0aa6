"""Patch torch for the sandbox. Import this module only where torch is already imported."""

import functools
import time
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_WARM_UP_STEPS = 20  # enough for Python to specialize the bytecode before the first fork
_GPU_NAME, _GPU_MEMORY = "CPU (no GPU during grading)", 16 << 30
_GPU_PROPERTIES = SimpleNamespace(
    name=_GPU_NAME, total_memory=_GPU_MEMORY, major=0, minor=0, multi_processor_count=1
)
# The result that replaces each call of these functions of `torch.cuda`.
_CUDA_RESULTS = {
    "synchronize set_device empty_cache ipc_collect manual_seed_all reset_peak_memory_stats "
    "reset_max_memory_allocated set_per_process_memory_fraction": None,
    "current_device utilization memory_allocated max_memory_allocated memory_reserved "
    "max_memory_reserved memory_cached": 0,
    "get_device_name memory_summary": _GPU_NAME,
    "get_device_properties": _GPU_PROPERTIES,
    "get_device_capability": (0, 0),
    "mem_get_info": (_GPU_MEMORY, _GPU_MEMORY),
    "is_bf16_supported": False,
}


def unwrap_optimizer_methods() -> None:
    """Remove the two decorators with which optimizers import `torch._dynamo` only to disable it.

    That import makes every fork slower.
    """
    for optimizer_class in (torch.optim.Optimizer, *torch.optim.Optimizer.__subclasses__()):
        for name, method in list(vars(optimizer_class).items()):
            match getattr(getattr(method, "__code__", None), "co_qualname", "").partition(".")[0]:
                case "_disable_dynamo":
                    setattr(optimizer_class, name, method.__wrapped__)
                case "_use_grad_for_differentiable":
                    setattr(optimizer_class, name, _wrap_with_grad_mode(method.__wrapped__))


def _wrap_with_grad_mode(step: Any) -> Any:
    @functools.wraps(step)
    def step_with_grad_mode(self: Any, *args: Any, **kwargs: Any) -> Any:
        with torch.set_grad_enabled(self.defaults["differentiable"]):
            return step(self, *args, **kwargs)

    return step_with_grad_mode


def disable_compiler() -> None:
    """Make `torch.compile` run its argument unchanged. Compiling takes longer than any check."""

    def compile_model(model: Any = None, **options: Any) -> Any:
        if model is None:  # `@torch.compile(...)`
            return compile_model
        return _CompiledModule(model) if isinstance(model, torch.nn.Module) else model

    vars(torch)["compile"] = compile_model
    torch.nn.Module.compile = lambda self, *args, **kwargs: None  # type: ignore[method-assign]


class _CompiledModule(torch.nn.Module):
    """Like the result of `torch.compile`, it has the prefix `_orig_mod.` in its state dict."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self._orig_mod, self.training = module, module.training

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        module = vars(self).get("_modules", {}).get("_orig_mod")
        if module is None or name.startswith("__"):
            raise AttributeError(name)
        return module if name == "_orig_mod" else getattr(module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        module = vars(self).get("_modules", {}).get("_orig_mod")
        if module is None or name in vars(self):
            super().__setattr__(name, value)
        else:
            setattr(module, name, value)


def warm_up() -> None:
    """Train a small model, so that the lazy initialization of torch happens before any fork."""
    model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(_WARM_UP_STEPS):
        optimizer.zero_grad()
        logits = model(torch.randn(64, 8))
        torch.nn.functional.cross_entropy(logits, logits.argmax(1)).backward()
        optimizer.step()


def map_gpu_to_cpu() -> None:
    """Make `.cuda()` and `device="cuda"` use the CPU. This slows every torch operation."""
    _CpuOnlyMode().__enter__()
    for names, result in _CUDA_RESULTS.items():
        for name in names.split():  # `torch._dynamo` requires a distinct function for each
            setattr(torch.cuda, name, lambda *args, _result=result, **kwargs: _result)
    vars(torch.cuda)["Event"] = _TimerEvent
    for name in ("Float", "Double", "Long", "Int", "Bool", "Byte"):
        setattr(torch.cuda, f"{name}Tensor", getattr(torch, f"{name}Tensor"))
    original_generator, original_load = torch.Generator, torch.load

    class Generator(original_generator):  # type: ignore[valid-type,misc]
        def __new__(cls, device: Any = "cpu") -> Any:
            return original_generator()

    vars(torch).update(
        Generator=Generator,
        load=lambda file, map_location=None, **kwargs: original_load(file, "cpu", **kwargs),
    )


class _TimerEvent(torch.Event):
    """Replaces `torch.cuda.Event`, which notebooks use to measure time."""

    def __new__(cls, *args: Any, **kwargs: Any) -> "_TimerEvent":
        return super().__new__(cls, "cpu")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.record()

    def record(self, stream: Any = None) -> None:
        self._time = time.perf_counter()

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, other: Any) -> float:
        return 1000 * (other._time - self._time)


class _CpuOnlyMode(TorchFunctionMode):
    """Replaces the device in every torch call with the CPU."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.Tensor.cuda, torch.Tensor.pin_memory):
            return args[0]
        kwargs = kwargs or {}
        if func is torch.Tensor.to:
            args = tuple(map(_map_device_to_cpu, args))
        if "device" in kwargs:
            kwargs = {**kwargs, "device": _map_device_to_cpu(kwargs["device"])}
        return func(*args, **kwargs)


def _map_device_to_cpu(value: Any) -> Any:
    """Return "cpu" if `value` is the name or the index of a GPU; otherwise return `value`."""
    is_gpu = isinstance(value, (str, torch.device)) and str(value).startswith(("cuda", "mps"))
    return "cpu" if is_gpu or type(value) is int else value
