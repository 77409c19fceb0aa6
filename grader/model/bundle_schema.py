"""The stored schema of a bundle's manifest.json, and its conversion to and from the model.

The field names here are the file format (docs/formats.md) and never follow a rename in the model.
Decoding rejects unknown and missing fields. A new field needs a new `FORMAT_VERSION`, and a default
here that gives older files their meaning. Defaults are not encoded, so that a new field does not
change the digest of an older bundle.
"""

from typing import Annotated, Any, Literal

import msgspec

from ..checks.model import Check, CheckKind
from .bundle import Artifact, Cell, EarlierTests, Manifest, Question, SubmissionKind
from .paths import is_unsafe_path
from .project import Project
from .resources import Resource

FORMAT_VERSION = 2

# A built-in check is stored with this module name, and a function name that gives its kind.
_BUILTIN_MODULE = "builtin"
_BUILTIN_FUNCTIONS = {
    CheckKind.ANSWER_FORM: "answer_form",
    CheckKind.ANSWER_KEY: "answer_key",
    CheckKind.IMPORTED_TEST: "inline_test",
    CheckKind.ARTIFACT_FORM: "artifact_form",
    CheckKind.PYTEST_TEST: "pytest_test",
}
_BUILTIN_KINDS = {function: kind for kind, function in _BUILTIN_FUNCTIONS.items()}

_FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[^/\\:]*$")]


class StoredRecord(msgspec.Struct, forbid_unknown_fields=True):
    """The base class of every stored JSON object."""


class StoredCell(StoredRecord, omit_defaults=True):
    kind: str
    source: str
    id: str
    role: Literal["given", "demo", "answer", "check", "setup"]
    question: str
    locked: bool
    pictures: list[str]

    @classmethod
    def from_model(cls, cell: Cell) -> "StoredCell":
        return cls(
            kind=cell.cell_type,
            source=cell.source,
            id=cell.id,
            role=cell.role,
            question=cell.question,
            locked=cell.locked,
            pictures=cell.images,
        )

    def to_model(self) -> Cell:
        return Cell(
            cell_type=self.kind,
            source=self.source,
            id=self.id,
            role=self.role,
            question=self.question,
            locked=self.locked,
            images=self.pictures,
        )


class StoredCheck(StoredRecord, omit_defaults=True):
    name: str
    title: str
    module: str
    function: str
    hidden: bool
    cases: list[bytes]
    points: float
    fixtures: list[str]
    hint: str
    praise: str
    gpu_only: bool
    throwaway: bool
    must_be_data: list[str]
    mistakes: list[tuple[str, int, Any]]
    in_process_reason: str = ""
    solution_features: list[str] | None = None

    def __post_init__(self) -> None:
        if self.module == _BUILTIN_MODULE and self.function not in _BUILTIN_KINDS:
            raise ValueError(f"Unknown built-in check {self.function!r}")

    @classmethod
    def from_model(cls, check: Check) -> "StoredCheck":
        is_builtin = check.kind in _BUILTIN_FUNCTIONS
        return cls(
            name=check.name,
            title=check.title,
            module=_BUILTIN_MODULE if is_builtin else check.module,
            function=_BUILTIN_FUNCTIONS[check.kind] if is_builtin else check.function,
            hidden=check.hidden,
            cases=check.cases,
            points=check.points,
            fixtures=check.fixtures,
            hint=check.hint,
            praise=check.success_message,
            gpu_only=check.gpu_only,
            throwaway=check.use_temporary_snapshot,
            must_be_data=check.must_be_data,
            mistakes=check.mistakes,
            in_process_reason=check.in_process_reason,
            solution_features=check.solution_features,
        )

    def to_model(self) -> Check:
        is_builtin = self.module == _BUILTIN_MODULE
        return Check(
            name=self.name,
            title=self.title,
            kind=_BUILTIN_KINDS[self.function] if is_builtin else CheckKind.FUNCTION,
            module="" if is_builtin else self.module,
            function="" if is_builtin else self.function,
            hidden=self.hidden,
            cases=self.cases,
            points=self.points,
            fixtures=self.fixtures,
            hint=self.hint,
            success_message=self.praise,
            gpu_only=self.gpu_only,
            use_temporary_snapshot=self.throwaway,
            must_be_data=self.must_be_data,
            mistakes=self.mistakes,
            in_process_reason=self.in_process_reason,
            solution_features=self.solution_features,
        )


class StoredQuestion(StoredRecord, omit_defaults=True):
    name: str
    points: float
    manual_points: float
    manual: bool
    all_or_nothing: bool
    shares_namespace: bool
    functions: list[str]
    variables: list[str]
    reads: list[str]
    forbidden: list[str]
    checks: list[StoredCheck]
    earlier_tests: EarlierTests = EarlierTests.NONE
    public_tests: str = ""
    all_tests: str = ""
    artifacts: list[tuple[_FileName, int]] = []

    @classmethod
    def from_model(cls, question: Question) -> "StoredQuestion":
        return cls(
            name=question.name,
            points=question.points,
            manual_points=question.manual_points,
            manual=question.manual,
            all_or_nothing=question.all_or_nothing,
            shares_namespace=question.shares_namespace,
            functions=question.functions,
            variables=question.variables,
            reads=question.test_globals,
            forbidden=question.forbidden,
            checks=[StoredCheck.from_model(check) for check in question.checks],
            earlier_tests=question.earlier_tests,
            public_tests=question.public_tests,
            all_tests=question.all_tests,
            artifacts=[(artifact.name, artifact.max_bytes) for artifact in question.artifacts],
        )

    def to_model(self) -> Question:
        return Question(
            name=self.name,
            points=self.points,
            manual_points=self.manual_points,
            manual=self.manual,
            all_or_nothing=self.all_or_nothing,
            shares_namespace=self.shares_namespace,
            functions=self.functions,
            variables=self.variables,
            test_globals=self.reads,
            forbidden=self.forbidden,
            checks=[check.to_model() for check in self.checks],
            earlier_tests=self.earlier_tests,
            public_tests=self.public_tests,
            all_tests=self.all_tests,
            artifacts=[Artifact(name, max_bytes) for name, max_bytes in self.artifacts],
        )


class StoredResource(StoredRecord, omit_defaults=True):
    digest: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
    size: int
    path: str = ""
    is_directory: bool = False
    url: str = ""
    sha256: str = ""
    model_names: list[str] = []
    revision: str = ""
    model_files: list[str] = []

    def __post_init__(self) -> None:
        for name in (self.path, self.revision, *self.model_names, *self.model_files):
            if is_unsafe_path(name):
                raise ValueError(f"Unsafe path {name!r}")

    @classmethod
    def from_model(cls, resource: Resource) -> "StoredResource":
        return cls(**vars(resource))

    def to_model(self) -> Resource:
        return Resource(**msgspec.structs.asdict(self))


class StoredProject(StoredRecord):
    editable: list[str]
    protected_paths: list[str]
    handout_digests: dict[str, str]
    import_paths: list[str]
    student_modules: list[str]
    test_ids: list[str]
    answer_functions: dict[str, list[str]]
    answer_paths: dict[str, str]

    @classmethod
    def from_model(cls, project: Project) -> "StoredProject":
        return cls(
            editable=project.editable,
            protected_paths=project.protected_paths,
            handout_digests=project.handout_digests,
            import_paths=project.import_paths,
            student_modules=project.student_modules,
            test_ids=project.test_ids,
            answer_functions=project.answer_functions,
            answer_paths=project.answer_paths,
        )

    def to_model(self) -> Project:
        return Project(
            editable=self.editable,
            protected_paths=self.protected_paths,
            handout_digests=self.handout_digests,
            import_paths=self.import_paths,
            student_modules=self.student_modules,
            test_ids=self.test_ids,
            answer_functions=self.answer_functions,
            answer_paths=self.answer_paths,
        )


class StoredManifest(StoredRecord, omit_defaults=True):
    name: str
    questions: list[StoredQuestion]
    handout: list[StoredCell]
    solution: list[StoredCell]
    modules: list[str]
    reference: str
    cell_seed: tuple[str | None, int] | None
    parts: list[str]
    requirements: list[str]
    points_possible: float | None
    score_threshold: float | None
    timeout: float
    memory: int
    format: int
    late_modules: list[str] | None = None  # optional in version 1
    submission_kind: SubmissionKind = SubmissionKind.NOTEBOOK
    needs_history: bool = False
    notebook_files: dict[str, dict[str, dict[str, Any]]] = {}
    editable_files: list[str] = []
    solution_files: dict[str, bytes] = {}
    resources: list[StoredResource] = []
    solution_artifacts: list[StoredResource] = []
    starter_files: dict[str, bytes] = {}
    project: StoredProject | None = None

    @classmethod
    def from_model(cls, manifest: Manifest) -> "StoredManifest":
        return cls(
            name=manifest.name,
            questions=[StoredQuestion.from_model(question) for question in manifest.questions],
            handout=[StoredCell.from_model(cell) for cell in manifest.handout],
            solution=[StoredCell.from_model(cell) for cell in manifest.solution],
            modules=manifest.modules,
            reference=manifest.reference,
            cell_seed=manifest.cell_seed,
            parts=manifest.notebook_names,
            requirements=manifest.requirements,
            points_possible=manifest.points_possible,
            score_threshold=manifest.score_threshold,
            timeout=manifest.timeout,
            memory=manifest.memory,
            late_modules=manifest.lazy_modules,
            format=FORMAT_VERSION,
            submission_kind=manifest.submission_kind,
            needs_history=manifest.needs_history,
            notebook_files=manifest.notebook_files,
            editable_files=manifest.editable_files,
            solution_files=manifest.solution_files,
            resources=list(map(StoredResource.from_model, manifest.resources)),
            solution_artifacts=list(map(StoredResource.from_model, manifest.solution_artifacts)),
            starter_files=manifest.starter_files,
            project=StoredProject.from_model(manifest.project) if manifest.project else None,
        )

    def to_model(self) -> Manifest:
        return Manifest(
            name=self.name,
            questions=[question.to_model() for question in self.questions],
            handout=[cell.to_model() for cell in self.handout],
            solution=[cell.to_model() for cell in self.solution],
            modules=self.modules,
            reference=self.reference,
            cell_seed=self.cell_seed,
            notebook_names=self.parts,
            requirements=self.requirements,
            points_possible=self.points_possible,
            score_threshold=self.score_threshold,
            timeout=self.timeout,
            memory=self.memory,
            lazy_modules=self.late_modules or [],
            submission_kind=self.submission_kind,
            needs_history=self.needs_history,
            notebook_files=self.notebook_files,
            editable_files=self.editable_files,
            solution_files=self.solution_files,
            resources=[resource.to_model() for resource in self.resources],
            solution_artifacts=[resource.to_model() for resource in self.solution_artifacts],
            starter_files=self.starter_files,
            project=self.project.to_model() if self.project else None,
        )


class _VersionHeader(msgspec.Struct):
    format: int


def decode_format_version(data: bytes) -> int:
    return msgspec.json.decode(data, type=_VersionHeader).format


def decode_manifest(data: bytes) -> Manifest:
    return msgspec.json.decode(data, type=StoredManifest).to_model()


def encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.encode(StoredManifest.from_model(manifest))
