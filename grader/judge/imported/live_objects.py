"""Recognize a test that must run in the student's process, although a solution may pass without it.

A ban by a mock, for example, would have no effect in another process, and would pass everyone.
"""

import ast
from collections.abc import Collection

_MOCKS = "patches a library"
_REASONS_BY_NAME = {
    name: reason
    for reason, names in {
        "reads the notebook's history": "In Out _ih _oh _i _ii _iii get_ipython",
        "inspects the interpreter": """
            __main__ sys.modules settrace setprofile setrecursionlimit _getframe currentframe
            tracemalloc gc weakref getsizeof getrefcount cProfile getrusage
            shares_memory may_share_memory data_ptr""",
        "measures time": "timeit perf_counter process_time time.time time.monotonic",
        "uses threads or signals": "threading multiprocessing concurrent.futures signal.alarm",
        "observes warnings or logs": """
            catch_warnings warns assert_warns assert_no_warnings assertWarns assertWarnsRegex
            assertLogs errstate seterr""",
        "runs the student's files": """
            runpy subprocess os.system os.popen spec_from_file_location SourceFileLoader exec
            nbimporter import_ipynb importnb ipynb testbook nbclient ExecutePreprocessor""",
    }.items()
    for name in names.split()
}
# These are also ordinary names of attributes.
_GLOBAL_ONLY_NAMES = {"In", "Out", "_i", "_ii", "_iii", "gc", "exec", "warns"}
_OUTPUT_STREAMS = ("sys.stdout", "sys.stderr")  # a test's replacements get the student's output


def find_live_object_reason(tree: ast.AST, module_names: Collection[str]) -> str:
    """Return why the test `tree` needs the student's process, or "".

    `module_names` are the names that imports bind outside the test.
    """
    nodes = list(ast.walk(tree))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    stored |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    imported = {(n.asname or n.name).partition(".")[0] for n in nodes if isinstance(n, ast.alias)}
    modules = ({*module_names, "__builtins__"} - stored) | imported
    for node in nodes:
        if _is_patch(node, modules):
            return _MOCKS
        for name in _list_names(node, stored):
            if name in _REASONS_BY_NAME:
                return _REASONS_BY_NAME[name]
    return ""


def find_mock_reason(tree: ast.AST) -> str:
    """Like `find_live_object_reason`, for a module of which the test may use only a part."""
    return _MOCKS if any(_is_patch(node, ()) for node in ast.walk(tree)) else ""


def _list_names(node: ast.AST, stored_names: Collection[str]) -> list[str]:
    match node:
        case ast.Name("_", ast.Load()) if "_" not in stored_names:
            return ["Out"]
        case ast.Name(name) if name not in stored_names:
            return [name]
        case ast.Attribute(owner, name):
            names = [f"{owner.id}.{name}"] if isinstance(owner, ast.Name) else []
            is_ordinary = name in _GLOBAL_ONLY_NAMES and names != ["pytest.warns"]
            return names if is_ordinary else [*names, name]
        case ast.Import(aliases):
            return [n for a in aliases for n in (a.name, a.name.partition(".")[0])]
        case ast.ImportFrom(str(module), aliases):
            names = [n for a in aliases for n in (a.name, f"{module}.{a.name}")]
            return [module, module.partition(".")[0], *names]
        case ast.Call(
            ast.Attribute(_, "simplefilter" | "filterwarnings"), [ast.Constant("error"), *_]
        ):
            return ["catch_warnings"]
    return []


def _is_patch(node: ast.AST, module_names: Collection[str]) -> bool:
    match node:
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            return _get_root_name(node) in module_names and ast.unparse(node) not in _OUTPUT_STREAMS
        case ast.Call(ast.Name("setattr" | "delattr"), [owner, *_]):
            return _get_root_name(owner) in module_names
        case ast.Call(function, arguments):
            names = ast.unparse(function).split(".") if _get_root_name(function) else []
            is_mock = (
                "MonkeyPatch" in names
                or "patch" in names[-1:]
                or names[-2:] in (["patch", "object"], ["patch", "dict"], ["patch", "multiple"])
            )
            target = getattr(arguments[0], "value", None) if arguments else None
            return is_mock and target not in _OUTPUT_STREAMS
    return False


def _get_root_name(node: ast.AST) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
