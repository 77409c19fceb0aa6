"""Extend each question's forbidden names with the forms of them that its solution does not use."""

from ...checks.model import CheckKind
from ...judge.check_loader import load_reference
from ...judge.judge import Judge
from ...model.bundle import Question
from ...rpc.local import LocalRpcClient
from ..forbidden_forms import list_forms, list_instance_forms


def add_forbidden_forms(judge: Judge) -> None:
    for question in judge.manifest.questions:
        forms = list_forms(question.forbidden) + list_instance_forms(question.forbidden)
        if forms and not _passes_without(judge, question, forms):
            forms = [form for form in forms if _passes_without(judge, question, [form])]
        question.forbidden = question.forbidden + [name for form in forms for name in form]


def _passes_without(judge: Judge, question: Question, forms: list[list[str]]) -> bool:
    """Return whether the reference passes the checks of `question` if `forms` are forbidden."""
    namespace, bundle = load_reference(judge.manifest.reference), judge.bundle
    for check in question.checks:
        if check.kind is CheckKind.FUNCTION:
            run = judge.suite.create_run(question, check, LocalRpcClient(namespace))
            run.forbidden = question.forbidden + [name for form in forms for name in form]
            run.given_files = [*bundle.files, *bundle.judge_files, *bundle.check_files]
            if not run.run().passed:
                return False
    return True
