"""The fixtures of checks under pytest, where the reference is also the student."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pytest

from ..checks.runner import create_rng
from ..checks.submitted import CURRENT_STUDENT, SubmittedFile, SubmittedFiles
from ..core.seeding import use_seed
from ..judge.check_loader import load_reference, unwrap_hypothesis
from ..judge.check_suite import get_check_seed
from ..model.paths import write_files
from ..resources.view import use_resources
from ..rpc.local import LocalRpcClient
from ..rpc.proxies import Namespace
from .artifacts import SOLUTION_FILES_DIRECTORY
from .assignment_config import read_assignment_config
from .compiler.collection import get_check_name
from .compiler.hypothesis_adapter import replace_inner_test, uses_hypothesis
from .readers.check_files import read_check_files
from .readers.markdown import read_markdown_source
from .resources import pin_resources

_CASE_INDEX = pytest.StashKey[int]()


def assign_case_indices(items: Iterable[pytest.Item | pytest.Collector]) -> None:
    """Number the cases of each check before any is deselected, as the build does."""
    counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
    for item in items:
        if isinstance(item, pytest.Function) and not item.get_closest_marker("skip"):
            item.stash[_CASE_INDEX] = next(counters[item.originalname])


@pytest.fixture(scope="module", autouse=True, name="_reference_source")
def enter_assignment(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[str]:
    """Yield the reference program, in a working directory that holds the assignment's files."""
    source = read_markdown_source(request.path.parent)
    working_directory = tmp_path_factory.mktemp("judge") / "work"
    working_directory.mkdir()
    configs = read_assignment_config(source.directory).resources
    resources = pin_resources(configs, source.directory, source.list_private_paths())
    write_files(working_directory, source.files | source.judge_files)
    with (
        pytest.MonkeyPatch.context() as patch,
        use_seed(0),
        use_resources(resources, working_directory),
    ):
        patch.chdir(working_directory)
        patch.syspath_prepend(working_directory)
        yield source.build_reference(read_check_files(source.directory))


@pytest.fixture(scope="module", name="student")
def load_student(_reference_source: str) -> Namespace:
    return Namespace(LocalRpcClient(load_reference(_reference_source)))


@pytest.fixture(scope="module", name="reference")
def load_reference_namespace(_reference_source: str) -> Namespace:
    return Namespace(LocalRpcClient(load_reference(_reference_source)))


@pytest.fixture(name="rng")
def create_case_rng(request: pytest.FixtureRequest) -> Iterator[Any]:
    """Yield the generator that the judge gives this case. Each `@given` example gets a new one."""
    function, path = request.function, request.path
    seed = get_check_seed(path.parent.name, get_check_name(path.stem, function))
    if not uses_hypothesis(function):
        yield create_rng(seed, request.node.stash[_CASE_INDEX])
        return
    inner_test, example_indices = unwrap_hypothesis(function), itertools.count()

    def run_example(**arguments: Any) -> None:
        inner_test(**arguments | {"rng": create_rng(seed, next(example_indices))})

    with replace_inner_test(function, run_example):
        yield None


@pytest.fixture(scope="module", name="device")
def get_device() -> str:
    return "cpu"


@pytest.fixture(name="submitted")
def get_solution_files(
    request: pytest.FixtureRequest, student: Namespace
) -> Iterator[SubmittedFiles]:
    paths = (request.path.parent / SOLUTION_FILES_DIRECTORY).glob("*")
    token = CURRENT_STUDENT.set(student._client)
    yield SubmittedFiles({path.name: SubmittedFile(path) for path in paths})
    CURRENT_STUDENT.reset(token)


FIXTURES = (
    *(enter_assignment, load_student, load_reference_namespace),
    *(create_case_rng, get_device, get_solution_files),
)
