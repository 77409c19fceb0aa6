"""The `Runtime` of a notebook or script."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeVar

from ..core import codec
from ..core.errors import CheckAborted, CheckFailure, RemoteError
from ..execution.gpus import GpuSlot
from ..execution.launcher import Launcher
from ..execution.limits import ResourceUsage
from ..execution.session import Action, Session, SnapshotKey
from ..model.bundle import EarlierTests, Question
from ..model.interventions import Intervention, InterventionKind
from ..model.submission import Submission
from ..notebooks.statements import Statement, parse_cell
from ..rpc.client import RpcClient
from ..submissions.file_use import find_file_readers
from ..submissions.fixed_answers import list_fixed_answers
from ..submissions.handout_versions import HandoutVersion
from ..submissions.kernel_steps import add_kernel_steps
from ..submissions.misplaced_answers import find_misplaced_answer
from ..submissions.notebook_files import render_notebook_files
from ..submissions.preparation import GivenCode, Variation, build_program
from ..submissions.statelessness import is_stateless
from ..submissions.written_answers import find_written_answer, format_as_markdown
from .diagnostics import NotebookDiagnostics
from .runtime import Counterfactual, RuntimeContext, StudentWork
from .variations import (
    find_replaced_files,
    propose_for_files,
    propose_for_given_code,
    propose_for_later_answers,
    propose_for_redefinitions,
)

T = TypeVar("T")


class NotebookRuntime:
    """With a `variation`, it is a counterfactual of `original`, and shares its budget."""

    def __init__(
        self,
        submission: Submission,
        context: RuntimeContext,
        variation: Variation | None = None,
        original: "NotebookRuntime | None" = None,
    ) -> None:
        self._submission, self._context = submission, context
        self._manifest, given_files = context.bundle.manifest, context.bundle.files
        keeps_all_files = variation and variation.keeps_submitted_files
        given_files = {
            name: data
            for name, data in given_files.items()
            if name not in submission.files
            or not (keeps_all_files or name in self._manifest.editable_files)
        }
        self._given_files = given_files
        program = build_program(
            submission.cells,
            self._manifest,
            context.questions,
            submission.files,
            given_files,
            variation,
        )
        self._submitted_steps = program.steps
        self.program = add_kernel_steps(program, self._manifest.questions)
        given_files = given_files | render_notebook_files(program.alignment, self._manifest)
        self._version = HandoutVersion(self.program.alignment, self._manifest)
        self._questions_checked_at_end: set[str] = set()
        self._final_snapshot_questions = {
            question.name
            for question in context.questions
            if question.earlier_tests is EarlierTests.NONE
            and self.program.can_use_final_snapshot(question)
        }
        files = _merge_files(submission.files, given_files)
        self.is_stateless = is_stateless(self.program, self._manifest.questions, files)
        self._create_session = functools.partial(
            Session,
            program=self.program,
            files=files,
            limits=context.limits,
            seed=context.seed,
            file_readers=find_file_readers(program, context.questions, files),
            links=submission.links,
        )
        self.session = self._create_session(
            context.launcher, final_snapshot_questions=self._final_snapshot_questions
        )
        if original:
            self.session.usage = original.usage
        # A question that needs the effects of earlier tests has a second run, which includes them.
        self._sessions_with_tests: dict[str, Session] = {}
        for tests in {q.earlier_tests for q in context.questions} - {EarlierTests.NONE}:
            extended_program = add_kernel_steps(program, self._manifest.questions, tests)
            session = self._create_session(context.launcher, program=extended_program)
            session.usage = self.session.usage
            names = [q.name for q in context.questions if q.earlier_tests is tests]
            self._sessions_with_tests |= dict.fromkeys(names, session)

    @property
    def usage(self) -> ResourceUsage:
        return self.session.usage

    def start(self) -> None:
        with contextlib.suppress(CheckAborted):  # each check will report the same cause
            self.session.start()

    def run(self, key: SnapshotKey, action: Action[T], use_temporary_snapshot: bool = False) -> T:
        session = self._sessions_with_tests.get(key.question, self.session)
        return session.run(key, action, use_temporary_snapshot)

    def close(self) -> None:
        for session in (self.session, *self._sessions_with_tests.values()):
            session.close()

    def select_snapshots(self, question: Question) -> list[SnapshotKey]:
        keys = self._select_snapshots(question)
        if any(key.is_final for key in keys):
            self._questions_checked_at_end.add(question.name)
        return keys

    def _select_snapshots(self, question: Question) -> list[SnapshotKey]:
        """Use the check position, and also the end if a dependency is defined after it.

        A fixed answer gets one attempt: at the position or, if it is unset there, at the end.
        """
        program = self.program
        at_position, final = SnapshotKey(question.name), SnapshotKey(question.name, is_final=True)
        dependencies = program.get_dependencies(question)
        deferred_steps = [program.steps[index] for index in self.session.deferred_steps]
        deferred_names = {name for step in deferred_steps for name in step.statement.names.binds}
        position = program.check_positions[question.name]
        if not (dependencies & deferred_names or program.is_defined_after(position, dependencies)):
            return [at_position]
        if not (answers := list_fixed_answers(question, self._manifest)):
            return [at_position, final]
        if set(answers) & deferred_names:  # only partly computed at the position
            return [final]
        has_other_names = len(answers) < len(question.names)
        first_values = self._read_answers(question, answers, at_position)
        if not has_other_names and None not in first_values:
            return [at_position]
        last_values = self._read_answers(question, answers, final)
        if first_values == last_values:
            return [at_position, final] if has_other_names else [at_position]
        pairs = zip(first_values, last_values, strict=True)
        return [final] if all(first in (None, last) for first, last in pairs) else [at_position]

    def can_share_snapshot(self, question: Question) -> bool:
        """An imported test can mutate the student's variables, and nbgrader's also rebind them.

        A failure there is repeated elsewhere, where code with state could give another answer.
        """
        has_imported_test = any(check.is_imported for check in question.checks)
        if has_imported_test and (question.variables or question.shares_namespace):
            return False
        if not self.is_stateless and list_fixed_answers(question, self._manifest):
            return False
        return question.name in self._final_snapshot_questions

    def open_on_gpu(self, launcher: Launcher, gpu: GpuSlot) -> Session:
        return self._create_session(launcher, gpu=gpu, dropped_steps=self.session.dropped_steps)

    def get_dependencies(self, question: Question) -> set[str]:
        return self.program.get_dependencies(question)

    def list_counterfactuals(self, failed_questions: Sequence[Question]) -> list[Counterfactual]:
        program, errors = self.program, self.session.step_errors
        replaced_files = find_replaced_files(self._submission.files, self._given_files)
        given_changes = self._version.find_given_changes(program.steps)
        interventions: dict[Variation, dict[str, Intervention]] = defaultdict(dict)
        for question in failed_questions:
            proposals = list(propose_for_files(replaced_files))
            is_checked_at_end = question.name in self._questions_checked_at_end
            proposals += propose_for_later_answers(program, question, is_checked_at_end)
            if not program.is_unanswered(question):
                proposals += propose_for_given_code(program, question, given_changes)
                proposals += propose_for_redefinitions(program, question, errors)
            for proposal in proposals:
                interventions[proposal.variation][question.name] = proposal.intervention
        return [
            Counterfactual(
                interventions=by_question,
                create_runtime=functools.partial(self._create_variation, variation),
                can_earn=variation.given_code is not GivenCode.CORRECTED,
            )
            for variation, by_question in interventions.items()
        ]

    def list_statements(self) -> list[Statement]:
        modules = [
            parse_cell(content.decode(errors="replace"))
            for name, content in self._submission.files.items()
            if name.endswith(".py") and content != self._context.bundle.files.get(name)
        ]
        statements = [step.statement for step in self._submitted_steps]
        return statements + [statement for module in modules for statement in module.statements]

    def get_student_work(self, question: Question) -> StudentWork:
        questions, alignment = self._manifest.questions, self.program.alignment
        code = self.program.get_student_code(question, questions)
        for artifact in question.artifacts:  # a manual score is stale once the file changes
            if (file := self._submission.artifacts.get(artifact.name)) and file.digest:
                code = f"{code}\n# {artifact.name}: sha256 {file.digest}".lstrip("\n")
        if not question.manual:
            return StudentWork(code)
        if (cells := find_written_answer(alignment, question, questions)) is not None:
            images = [image for cell in cells for image in cell.images]
            return StudentWork(code, format_as_markdown(cells), images)
        passages = find_misplaced_answer(
            self._submission, alignment, question, self._context.bundle
        )
        if not passages:
            return StudentWork(code)
        locations = ", ".join(list(dict.fromkeys(passage.location for passage in passages))[:5])
        return StudentWork(
            code,
            "\n\n".join(f"*From `{p.location}`:*\n\n{p.text}" for p in passages),
            [image for passage in passages for image in passage.images],
            [Intervention(InterventionKind.MISPLACED_ANSWER, detail=locations)],
        )

    def capture_diagnostics(self) -> NotebookDiagnostics:
        return NotebookDiagnostics(self._submission, self.program, self._version, self.session)

    def _create_variation(
        self, variation: Variation, questions: Sequence[Question]
    ) -> "NotebookRuntime":
        context = replace(self._context, questions=questions)
        return NotebookRuntime(self._submission, context, variation, self)

    def _read_answers(
        self, question: Question, names: list[str], key: SnapshotKey
    ) -> list[bytes | None]:
        """Return the encoded value of each fixed answer in `names`, or None where it is unset."""

        def read_answer(client: RpcClient, name: str) -> bytes | None:
            try:
                value = client.get_global(name)
                if name in question.functions and callable(value):
                    value = value()
                return None if value is None else codec.encode(value, repr)
            except (CheckFailure, RemoteError, codec.CodecError):
                return None

        try:
            return self.run(key, lambda client: [read_answer(client, name) for name in names])
        except CheckAborted:
            return [b""] * len(names)


def _merge_files(
    student_files: dict[str, bytes], given_files: dict[str, bytes]
) -> dict[str, bytes]:
    """A given file or directory replaces the student's file or directory of the same name."""
    directories = {str(parent) for name in given_files for parent in PurePosixPath(name).parents}
    prefixes = tuple(f"{name}/" for name in given_files)
    kept_files = {
        name: content
        for name, content in student_files.items()
        if name not in directories and not name.startswith(prefixes)
    }
    return kept_files | given_files
