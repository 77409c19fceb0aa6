"""What library functions and methods do to their operands, by name. Used by `mutations`."""

import re


def _parse_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


CONTAINER_METHODS = _parse_names("""
    add append appendleft clear discard extend extendleft fill insert pop popitem popleft put
    remove resize reverse setdefault sort update
""")
# Functions and methods that mutate their first argument.
ARGUMENT_MUTATORS = _parse_names("""
    copyto delattr fill_diagonal heapify heappop heappush insort next setattr shuffle
""")
# Functions that seed the global random generator of their package.
SEED_FUNCTIONS = _parse_names("manual_seed seed")
# Functions and methods whose result shares state with their operands.
VIEW_CALLS = _parse_names("""
    as_tensor asarray atleast_1d atleast_2d detach enumerate from_numpy get getattr items iter
    parameters ravel reshape reversed setdefault squeeze to transpose values view zip
""")
# Attributes whose value shares no state with their owner.
METADATA_ATTRIBUTES = _parse_names("dtype ndim shape size")
PLOTTING_PACKAGES = _parse_names("IPython altair bokeh matplotlib plotly pylab seaborn")
FIGURE = "<figure>"  # identifies any object that a plotting package returns

_STATEFUL_METHODS = _parse_names("""
    backward fit fit_predict fit_transform load_state_dict partial_fit read readline readlines
    register send step write
    beta binomial choice choices dirichlet exponential gamma gauss integers multinomial
    multivariate_normal normal permutation poisson rand randint randn random randrange sample seed
    shuffle standard_normal uniform
""")
_PURE_ON_TENSORS = _parse_names("add sort")  # these mutate only if their result is discarded
_READ_ONLY_CALLS = VIEW_CALLS | _parse_names("""
    abs all any argmax argmin astype clone copy corr count cumsum describe display dot flatten
    format head help index info item join keys len list lower max mean median min predict
    predict_proba print repr round score sorted split std str strip sum tail tolist transform type
    unique upper value_counts var
""")
_READ_ONLY_PATTERN = re.compile(r"plot|show|^hist$|^scatter$|^(get|is|to)_")
_ASSERTION_PATTERN = re.compile(r"assert|check|expect|test|validate|verify|(eq|ok)_$")


def is_assertion(name: str) -> bool:
    """Return whether `name` is like `assert_equal` or `assertTrue`."""
    return bool(_ASSERTION_PATTERN.match(name))


def is_read_only(name: str) -> bool:
    return name in _READ_ONLY_CALLS or bool(_READ_ONLY_PATTERN.search(name))


def is_mutating_method(name: str) -> bool:
    """Return whether the method `name` mutates its receiver even if its result is used."""
    is_listed = name in CONTAINER_METHODS or name in _STATEFUL_METHODS
    return (is_listed and name not in _PURE_ON_TENSORS) or is_in_place(name)


def is_in_place(name: str) -> bool:
    """Return whether `name` follows torch's convention for in-place operations, as `add_` does."""
    return name.endswith("_") and not name.endswith("__")
