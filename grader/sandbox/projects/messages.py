"""What the judge and the processes of a project send to each other, as JSON."""

from dataclasses import dataclass, field
from enum import StrEnum

# In the sandbox of an isolated session: the only directory in which the student's code can write.
SHARED_DIRECTORY = "shared"


class Role(StrEnum):
    IN_PROCESS = "in process"  # runs pytest together with the student's code
    ISOLATED = "isolated"  # runs pytest with proxies of the student's modules
    SERVER = "server"  # runs the student's code for an isolated session


class Command(StrEnum):
    """A request to a session is `[command, argument]`."""

    COLLECT = "collect"  # argument: test paths, or none for pytest's default; reply: `Collection`
    RUN = "run"  # argument: a `TestRequest`; reply: a `TestReport`
    RUN_DECOY = "run decoy"  # reply: the `TestReport` of a test that must fail
    DESCRIBE_IMPORTS = "describe imports"  # reply: `Imports`


class TestStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # an assertion
    RAISED = "raised"  # any other exception
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected failure"


@dataclass(frozen=True)
class ProcessConfig:
    role: str  # a `Role`
    import_paths: list[str]  # relative to the working directory
    student_modules: list[str] = field(default_factory=list)
    # What a server can use of its session's sandbox. It writes temporary files to the one path.
    readable_paths: list[str] = field(default_factory=list)
    writable_paths: list[str] = field(default_factory=list)
    max_cost: int | None = None  # ends an isolated test: see `TestReport.cost`
    is_traced: bool = False  # report what each test executes


@dataclass(frozen=True)
class TestRequest:
    test_id: str
    solution_features: list[str] | None  # see `proxy.comparisons.GuardPolicy`; None trusts the code


@dataclass
class TestReport:
    status: TestStatus
    message: str = ""
    statement: str = ""  # the innermost location in a test file
    line: str = ""  # the innermost location in another file of the project
    has_syntax_error: bool = False
    missing_file: str = ""  # the base name in a `FileNotFoundError`
    incidents: str = ""  # for `sandbox.incidents.parse_report`
    # Of an isolated session: see `proxy.client.ClientConnection`.
    features: list[str] = field(default_factory=list)
    cost: int = 0
    is_conclusive: bool = False  # the code returned an object that equals any value
    is_disconnected: bool = False  # no later test can use the session
    # Of a traced session.
    functions: list[str] = field(default_factory=list)  # as `PATH::QUALIFIED_NAME`
    process_effect: str = ""  # a call of the test's that affects only its own process


@dataclass
class CollectedTest:
    test_id: str
    markers: list[str]
    weight: float | None = None  # from gradescope-utils, as is `visibility`
    visibility: str = "visible"


@dataclass
class Collection:
    tests: list[CollectedTest] = field(default_factory=list)
    # By the path of a file or directory that could not be collected; "" stands for every path.
    errors: dict[str, TestReport] = field(default_factory=dict)
    has_session: bool = True  # false if pytest did not start


@dataclass
class Imports:
    import_paths: list[str]  # the entries of `sys.path` within the project
    project_modules: dict[str, str]  # the path of each, by name
    library_modules: list[str]  # in the order of their import
