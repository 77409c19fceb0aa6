"""Compare two values in stages, and report the first difference: type, shape, dtype, values."""

from __future__ import annotations

import cmath
import functools
import math
import numbers
import sys
from dataclasses import dataclass, replace
from typing import Any

from .errors import CheckFailure
from .formatting import describe_type, format_value
from .library_types import is_instance, is_pandas_array, is_sparse, is_table
from .scalar_keys import get_scalar_key

# By the size in bytes of the expected float: `rtol`, and `atol` as a fraction of the scale. The
# scale is the largest expected magnitude, and at least `_MIN_SCALE`.
_TOLERANCES = {2: (2e-2, 1e-2), 4: (1e-4, 1e-4), 8: (1e-6, 1e-9)}
_MIN_SCALE = 0.01
_FLOAT32_BITS = 24  # of its significand
_MAX_EXACT_FRACTION_BITS = 12  # see `_is_widened_float32`

_get_dtype_name = functools.lru_cache(typed=True)(str)  # `str` of a numpy dtype is slow


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    up_to: str | None = None,
    axis: int | tuple[int, ...] = 0,
    name: str = "the result",
    like_types: bool = True,
    ignore_index: bool = False,
) -> None:
    """Fail the check unless `actual` equals `expected` within the tolerances `rtol` and `atol`.

    The values may be numbers, strings, arrays, tensors, data frames or containers of them. The
    dtype of `expected` sets the default tolerances. `up_to` is "sign", "permutation" or "subspace",
    and applies to the vectors that `axis` indexes (0: rows, 1: columns). `name` describes `actual`
    in the failure message. With `like_types=False`, lists, arrays and tensors are interchangeable.

    For a data frame, `axis=(0, 1)` allows a permutation of both rows and columns, and
    `ignore_index` skips the row labels.
    """
    if up_to not in (None, "sign", "permutation", "subspace"):
        raise ValueError(f"up_to must be 'sign', 'permutation' or 'subspace', not {up_to!r}")
    comparator = _Comparator(rtol, atol, up_to, axis, like_types, ignore_index)
    try:
        comparator.compare_values(actual, expected, name)
    except CheckFailure as failure:
        failure.value = actual
        raise


@dataclass
class _Comparator:
    """The options of `assert_close`. On a mismatch, `compare_*` methods raise `CheckFailure`."""

    rtol: float | None
    atol: float | None
    up_to: str | None
    axis: Any
    like_types: bool
    ignore_index: bool

    def compare_values(self, actual: Any, expected: Any, name: str) -> None:
        if self._is_close_numpy_array(actual, expected):
            return
        if is_sparse(actual) and actual.shape == getattr(expected, "shape", None):
            actual = actual.toarray()
        if is_sparse(expected):
            expected = expected.toarray()

        if _is_number(expected):
            self.compare_numbers(actual, expected, name)
        elif is_pandas_array(actual) and _is_numpy_vector(expected):
            self.compare_tables(actual, expected, name)  # as from `unique()` in pandas 3
        elif _is_array(expected) or (self.up_to and isinstance(expected, (list, tuple))):
            if not self._has_array_type(actual, expected):
                raise _make_type_failure(actual, expected, name)
            self.compare_arrays(actual, expected, name)
        elif isinstance(expected, (list, tuple)):
            self.compare_sequences(actual, expected, name)
        elif isinstance(expected, dict):
            self.compare_dicts(actual, expected, name)
        elif is_table(expected):
            self.compare_tables(actual, expected, name)
        elif is_instance(expected, "pandas", "Interval") and type(actual) is type(expected):
            self.compare_intervals(actual, expected, name)
        elif (key := get_scalar_key(expected)) is not None:
            if get_scalar_key(actual) != key:
                values = f"{format_value(expected)}, not {format_value(actual)}"
                raise _make_failure(actual, expected, f"Wrong value: {name} should be {values}.")
        elif not isinstance(actual, _get_comparable_types(expected)):
            raise _make_type_failure(actual, expected, name)
        elif actual != expected:
            raise _make_failure(actual, expected, f"Wrong value: {name} is not as expected.")

    def compare_numbers(self, actual: Any, expected: Any, name: str) -> None:
        if not _is_number(actual):
            if not _is_array(actual):
                raise _make_type_failure(actual, expected, name, "a number")
            shape = tuple(actual.shape)
            message = f"Wrong shape: {name} should be one number, not an array of shape {shape}."
            raise _make_failure(actual, expected, message)
        if self.up_to == "sign":
            actual, expected = abs(actual), abs(expected)
        if not self._is_close_number(actual, expected):
            values = f"{format_value(expected)}, not {format_value(actual)}"
            raise _make_failure(actual, expected, f"Wrong value: {name} should be {values}.")

    def compare_sequences(self, actual: Any, expected: Any, name: str) -> None:
        if not (isinstance(actual, (list, tuple, range)) or getattr(actual, "ndim", 0) > 0):
            expected_type = f"{describe_type(expected)} of {len(expected)} items"
            raise _make_type_failure(actual, expected, name, expected_type)
        if _is_array(actual) and all(map(_is_number, expected)):
            self.compare_arrays(actual, expected, name)
            return
        if len(actual) != len(expected):
            message = f"Wrong length: {name} has {len(actual)} items, not {len(expected)}."
            raise _make_failure(actual, expected, message)
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            self.compare_values(actual_item, expected_item, f"item {index} of {name}")

    def compare_dicts(self, actual: Any, expected: dict[Any, Any], name: str) -> None:
        if not isinstance(actual, dict):
            raise _make_type_failure(actual, expected, name, "a dict")
        if actual.keys() != expected.keys():
            message = f"Wrong keys: {name} should have {format_value(list(expected))}."
            raise _make_failure(actual, expected, message)
        for key in expected:
            self.compare_values(actual[key], expected[key], f"entry {key!r} of {name}")

    def compare_intervals(self, actual: Any, expected: Any, name: str) -> None:
        for attribute in ("left", "right", "closed"):
            values = getattr(actual, attribute), getattr(expected, attribute)
            self.compare_values(*values, f"`{attribute}` of {name}")

    def compare_tables(self, actual: Any, expected: Any, name: str) -> None:
        """Compare `actual` with a data frame, a series, an index or a pandas array."""
        from .table_comparison import TableComparator, convert_to_table

        table = convert_to_table(actual, expected, self.like_types)
        if table is None:
            raise _make_type_failure(actual, expected, name)
        cell_comparator = replace(self, up_to=None, axis=0)
        comparator = TableComparator(
            name, self.like_types, self._get_tolerances, cell_comparator.is_close
        )
        expected_table = convert_to_table(expected, expected, self.like_types)
        if self.up_to in ("sign", "subspace"):
            comparator.compare_labels(table, expected_table, self.ignore_index)
            self.compare_arrays(table.to_numpy(), expected_table.to_numpy(), name)
        else:
            axes = self.axis if isinstance(self.axis, tuple) else (self.axis,)
            comparator.compare(table, expected_table, axes if self.up_to else (), self.ignore_index)

    def is_close(self, actual: Any, expected: Any) -> bool:
        try:
            self.compare_values(actual, expected, "")
        except CheckFailure:
            return False
        return True

    def compare_arrays(self, actual: Any, expected: Any, name: str) -> None:
        """Compare two values that convert to numpy arrays: arrays, tensors or nested lists."""
        np = sys.modules["numpy"]
        actual_array, expected_array = _convert_to_numpy(actual), _convert_to_numpy(expected)
        if actual_array.shape != expected_array.shape:
            shapes = f"{expected_array.shape}, not {actual_array.shape}"
            message = f"Wrong shape: {name} should have shape {shapes}."
            raise _make_failure(actual, expected, message)
        actual_kind, expected_kind = actual_array.dtype.kind, expected_array.dtype.kind
        if expected_kind not in "biufc":
            if self.up_to == "permutation":
                actual_array = _sort_vectors(actual_array, self.axis)
                expected_array = _sort_vectors(expected_array, self.axis)
            self.compare_elements(actual_array, expected_array, name)
            return
        if not actual_array.size:
            return

        actual_dtype = getattr(actual, "dtype", actual_array.dtype)
        expected_dtype = getattr(expected, "dtype", expected_array.dtype)
        dtype_names = f"{_get_dtype_name(expected_dtype)}, not {_get_dtype_name(actual_dtype)}"
        dtype_message = f"Wrong dtype: {name} should hold {dtype_names}."
        allowed_kinds = {"f": "biuf", "c": "biufc"}.get(expected_kind, "biu")
        if not (self.like_types and _is_array(expected)):
            allowed_kinds += "f"
        if actual_kind not in allowed_kinds:
            raise _make_failure(actual, expected, dtype_message)

        is_integral = actual_kind in "iu" and expected_kind in "iu"
        is_exact = is_integral and not (self.up_to or self.rtol or self.atol)
        if is_exact and np.abs(expected_array).max() >= 2**53:  # float64 would round these
            self.compare_elements(actual_array, expected_array, name)
        # `expected` keeps the dtype bfloat16, which its numpy array lacks.
        typed_expected = expected if _is_array(expected) else expected_array
        if message := self._describe_mismatch(actual_array, expected_array, typed_expected, name):
            is_lossy = (
                actual_kind != expected_kind or actual_dtype.itemsize < expected_dtype.itemsize
            )
            if is_lossy and self.like_types and self.up_to != "subspace":
                message = f"{dtype_message} {message}"
            raise _make_failure(actual, expected, message)

    def compare_elements(self, actual: Any, expected: Any, name: str) -> None:
        """Compare two numpy arrays of one shape as flat lists of Python objects."""
        comparator = replace(self, up_to=None)
        # `tolist` would convert times to integers or to dates, depending on their unit.
        actual, expected = (
            list(array.flat) if array.dtype.kind in "mM" else array.ravel().tolist()
            for array in (actual, expected)
        )
        comparator.compare_values(actual, expected, name)

    def _describe_mismatch(self, actual: Any, expected: Any, typed_expected: Any, name: str) -> str:
        """Return a message about the values of two numeric arrays, or "" if they are close."""
        np = sys.modules["numpy"]
        common_dtype = np.result_type(actual, expected, np.float64)
        actual, expected = actual.astype(common_dtype), expected.astype(common_dtype)
        with np.errstate(all="ignore"):
            if self.up_to:
                actual, expected = _align_vectors(actual, expected, self.up_to, self.axis)
            scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            rtol, atol = self._get_tolerances(typed_expected, scale)
            is_wrong = ~np.isclose(actual, expected, rtol, atol, equal_nan=True)
            if not is_wrong.any():
                return ""
            errors = np.where(is_wrong, np.nan_to_num(np.abs(actual - expected), nan=np.inf), -1)
        if self.up_to == "subspace":
            return f"Wrong values: the vectors of {name} span a different subspace."
        index = np.unravel_index(errors.argmax(), errors.shape)
        allowance = f", even allowing for any {self.up_to}" if self.up_to else ""
        return (
            f"Wrong values: {is_wrong.sum()} of {is_wrong.size} in {name}{allowance}. "
            f"The worst is at {[int(i) for i in index]}: expected {format_value(expected[index])}, "
            f"got {format_value(actual[index])}."
        )

    def _has_array_type(self, actual: Any, expected: Any) -> bool:
        """Return whether the type of `actual` is acceptable where `expected` is array-like."""
        if not (self.like_types and _is_array(expected)):
            return _is_array(actual) or type(actual) in (list, tuple) or _is_pandas_vector(actual)
        return _is_array(actual) and _is_tensor(actual) == _is_tensor(expected)

    def _is_close_numpy_array(self, actual: Any, expected: Any) -> bool:
        """The fast path for close arrays of one shape and dtype. False decides nothing."""
        if not (is_instance(expected, "numpy", "ndarray") and type(actual) is type(expected)):
            return False
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return False
        if actual.dtype.kind in "biuf" and actual.tobytes() == expected.tobytes():
            return True
        if actual.dtype != float or self.up_to:
            return False
        with sys.modules["numpy"].errstate(all="ignore"):
            magnitudes = abs(expected)
            scale = float(magnitudes.max())
            rtol, atol = self._get_tolerances(expected, scale)
            is_close = abs(actual - expected) <= atol + rtol * magnitudes
            return math.isfinite(scale) and is_close.all()

    def _is_close_number(self, actual: Any, expected: Any) -> bool:
        number, target = (x.item() if hasattr(x, "item") else x for x in (actual, expected))
        if number == target or (number != number and target != target):  # both are NaN
            return True
        try:
            error = (
                number - target if isinstance(number, int) else complex(number) - complex(target)
            )
            rtol, atol = self._get_tolerances(expected, abs(target))
            return cmath.isfinite(target) and abs(error) <= atol + rtol * abs(target)
        except (OverflowError, TypeError):
            return False

    def _get_tolerances(self, expected: Any, scale: float) -> tuple[float, float]:
        """Return `rtol` and `atol`: the caller's, or the defaults for the dtype of `expected`."""
        dtype = getattr(expected, "dtype", None)
        dtype_name = _get_dtype_name(dtype)
        if isinstance(expected, int) or "int" in dtype_name or "bool" in dtype_name:
            rtol, atol = 0.0, 1e-9
        else:
            float_size = 4 if _is_widened_float32(expected) else getattr(dtype, "itemsize", 8)
            if "complex" in dtype_name:
                float_size //= 2
            rtol, atol_fraction = _TOLERANCES.get(float_size, _TOLERANCES[8])
            atol = atol_fraction * max(scale, _MIN_SCALE)
        return rtol if self.rtol is None else self.rtol, atol if self.atol is None else self.atol


def _make_failure(actual: Any, expected: Any, message: str) -> CheckFailure:
    return CheckFailure(message, format_value(expected), format_value(actual))


def _make_type_failure(
    actual: Any, expected: Any, name: str, expected_type: str = ""
) -> CheckFailure:
    expected_type = expected_type or describe_type(expected)
    if actual is None:
        message = f"Got None as {name}, not {expected_type}. Is a `return` missing?"
    else:
        message = f"Wrong type: {name} should be {expected_type}, not {describe_type(actual)}."
    return _make_failure(actual, expected, message)


def _is_widened_float32(value: Any) -> bool:
    """Return whether the Python float `value` is a rounded float32 result, as from `.item()`.

    Only the bits can tell. Such a result fits in float32's significand and almost always fills it.
    Integers, short decimals and short binary fractions such as 1023/1024 also fit, but are exact.
    """
    if type(value) is not float or value.is_integer():
        return False
    significand = math.frexp(value)[0]
    return (
        (significand * 2**_FLOAT32_BITS).is_integer()
        and not (significand * 2**_MAX_EXACT_FRACTION_BITS).is_integer()
        and float(f"{value:.9g}") != value
    )


def _align_vectors(actual: Any, expected: Any, up_to: str, axis: int) -> tuple[Any, Any]:
    """Return two arrays that are close if `actual` equals `expected` up to `up_to`."""
    np = sys.modules["numpy"]
    if actual.ndim == 1 and up_to != "permutation":
        rows, targets = actual[None], expected[None]
    else:
        rows, targets = (
            np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)
            for array in (actual, expected)
        )
    if up_to == "subspace":  # compare the projection matrices
        if not np.isfinite(rows).all():
            return actual, expected
        rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
        return np.linalg.pinv(rows, 1e-10) @ rows, np.linalg.pinv(targets, 1e-10) @ targets
    if up_to == "sign":
        rows = rows * np.where((rows * targets.conj()).real.sum(1, keepdims=True) < 0, -1, 1)
    else:  # match each target with the nearest unmatched row
        is_unmatched, order = np.ones(len(rows), bool), []
        for target in targets:
            distances = np.nan_to_num(np.abs(rows - target).max(1), nan=1e300, posinf=1e300)
            order.append(np.where(is_unmatched, distances, np.inf).argmin())
            is_unmatched[order[-1]] = False
        rows = rows[order]
    transposed_shape = np.moveaxis(actual, axis, 0).shape
    return np.moveaxis(rows.reshape(transposed_shape), 0, axis), expected


def _sort_vectors(array: Any, axis: int) -> Any:
    """Return the vectors of `array` that `axis` indexes, in lexicographic order."""
    np = sys.modules["numpy"]
    vectors = np.moveaxis(array, axis, 0)
    keys = [
        [(0, x) if isinstance(x, numbers.Real) and x == x else (1, str(x)) for x in vector]
        for vector in vectors.reshape(len(vectors), math.prod(vectors.shape[1:])).tolist()
    ]
    return vectors[sorted(range(len(keys)), key=keys.__getitem__)]


def _is_tensor(value: Any) -> bool:
    return is_instance(value, "torch", "Tensor")


def _is_array(value: Any) -> bool:
    return is_instance(value, "numpy", "ndarray") or is_instance(value, "torch", "Tensor")


def _is_pandas_vector(value: Any) -> bool:
    return is_table(value) and value.ndim == 1


def _is_numpy_vector(value: Any) -> bool:
    return is_instance(value, "numpy", "ndarray") and value.ndim == 1


def _is_number(value: Any) -> bool:
    if _is_array(value) or is_instance(value, "numpy", "generic"):
        if value.ndim or getattr(value.dtype, "kind", "") in ("m", "M"):
            return False
        return isinstance(value.item(), numbers.Number)
    return isinstance(value, numbers.Number)


def _convert_to_numpy(value: Any) -> Any:
    if _is_tensor(value):
        value = value.detach().cpu()
        return (value.float() if "bfloat" in str(value.dtype) else value).numpy()
    try:
        return sys.modules["numpy"].asarray(value)
    except ValueError:
        message = "Wrong shape: the rows differ in length."
        raise CheckFailure(message, actual=format_value(value)) from None


def _get_comparable_types(expected: Any) -> Any:
    """Return the type, or tuple of types, whose instances may be compared with `expected`."""
    for types in (str, bytes, (set, frozenset)):
        if isinstance(expected, types):
            return types
    return type(expected)
