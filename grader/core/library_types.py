"""Test for the types of numpy, scipy, pandas and torch without importing those libraries."""

from __future__ import annotations

import sys
from typing import Any


def is_instance(value: Any, module_name: str, class_name: str) -> bool:
    """Return whether `value` is an instance of the class. False if its module is not imported."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def is_sparse(value: Any) -> bool:
    """Return whether `value` is a scipy sparse array or sparse matrix."""
    return is_instance(value, "scipy.sparse", "sparray") or is_instance(
        value, "scipy.sparse", "spmatrix"
    )


def is_pandas_array(value: Any) -> bool:
    """Return whether `value` is a pandas extension array, such as a `Categorical`."""
    return is_instance(value, "pandas.api.extensions", "ExtensionArray")


def is_table(value: Any) -> bool:
    """Return whether `value` is a pandas data frame, series, index or array."""
    pd: Any = sys.modules.get("pandas")
    if not hasattr(pd, "DataFrame"):
        return False
    return isinstance(value, (pd.DataFrame, pd.Series, pd.Index, pd.api.extensions.ExtensionArray))
