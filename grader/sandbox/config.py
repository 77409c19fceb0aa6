"""The messages with which the judge configures a fork server. They cross as JSON objects."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from .projects.messages import ProcessConfig


class Feature(StrEnum):
    """Support that a sandbox enables only for notebooks that need it, because it has a cost."""

    CUDA = "cuda"  # map CUDA devices to the CPU
    COLAB = "colab"  # provide stubs for `google.colab`
    CONCURRENCY = "concurrency"  # track the threads and processes that each statement starts
    PATH_ALIASES = "path aliases"  # provide `paths.ALIASES`, such as /content
    AUTORELOAD = "autoreload"  # reload the submission's modules when their files change
    HISTORY = "history"  # store the value of each cell in IPython's history
    NBGRADER = "nbgrader"  # set the environment variable by which nbgrader announces grading


class Command(StrEnum):
    """A request to the fork server is `[command, argument]`."""

    START = "start"  # argument: a `SandboxConfig`; reply: the sandbox's process id
    RELEASE = "release"  # argument: that process id


@dataclass(frozen=True)
class ServerConfig:
    root: str  # the directory that contains every sandbox directory
    modules: list[str]  # imported before the first fork
    lazy_modules: list[str]  # imported after `modules`
    uses_gpu: bool
    readable_paths: list[str] | None  # None disables Landlock
    listable_paths: list[str]
    landlock_abi: int | None  # None selects the kernel's version
    user_id: int | None  # without Landlock, the user that runs submissions
    use_namespaces: bool  # for `paths.ALIASES`, if the kernel allows them


@dataclass(frozen=True)
class CourseConfig:
    """What the tests of an assignment can use besides the student's code."""

    directory: str  # holds the files below; a student's process cannot read it
    given_files: list[str]  # also in the student's directory
    hidden_files: list[str]
    given_modules: list[str]  # among those files
    hidden_modules: list[str]
    remote_modules: list[str]  # imported from the student's process
    local_packages: list[str]  # a student's global that is such a module is imported locally


@dataclass(frozen=True)
class TestProcessConfig:
    student_directory: str  # the directory of the student's sandbox
    course: CourseConfig
    features: list[Feature]


@dataclass(frozen=True)
class SandboxConfig:
    directory: str
    disk_limit: int  # bytes
    environment: dict[str, str]
    needs_aliases: bool
    test_process: TestProcessConfig | None = None  # if it runs tests instead of a submission
    linked_files: list[str] = field(default_factory=list)  # outside `directory`; it can read them
    project: ProcessConfig | None = None  # if it runs a part of a project

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "SandboxConfig":
        if test := fields["test_process"]:
            test = TestProcessConfig(**test | {"course": CourseConfig(**test["course"])})
        project: Any = fields["project"] and ProcessConfig(**fields["project"])
        return cls(**fields | {"test_process": test, "project": project})


class IsolatedTest(NamedTuple):
    """A request to a test process. It crosses as a tuple, encoded by `core.codec`."""

    arguments: dict[str, Any]  # of `inline.runner.execute_test`
    code: bytes  # from `inline.rewriter.export_code`
    helper_code: bytes  # a marshalled module that defines the handout's helpers
    is_hidden: bool
    global_names: list[str]  # the student's globals that it is known to read
    shared_names: list[str] | None  # see `proxy.remote_globals.RemoteGlobals`
    module_files: list[str]  # the given modules that it imports
    solution_features: list[str] | None = None  # see `proxy.comparisons.GuardPolicy`
    is_solution: bool = False
