"""Add the written answers of a project, each of which is an editable text file."""

from pathlib import PurePosixPath

from ...errors import GraderError
from ...model.bundle import Bundle, Cell
from ..assignment_config import AssignmentConfig


def add_written_answers(bundle: Bundle, config: AssignmentConfig, location: str) -> None:
    """Record each answer's path, and the prompt and the model answer that review shows."""
    manifest = bundle.manifest
    for question in config.questions:
        if not question.answer:
            continue
        path = str(PurePosixPath(question.answer))
        if path not in bundle.manifest.starter_files:
            raise GraderError(f"{location}: the `answer` {path!r} must be an editable file.")
        prompt = bundle.manifest.starter_files[path].decode("utf-8-sig", errors="replace")
        model_answer = bundle.manifest.solution_files.get(path, b"").decode(
            "utf-8-sig", errors="replace"
        )
        if prompt.strip() and prompt == model_answer and config.starter is None:
            raise GraderError(
                f"{location}: students would get all of {path}. Put the model answer, even an "
                "empty one, between `<!-- BEGIN SOLUTION -->` and `<!-- END SOLUTION -->`."
            )
        manifest.get_project().answer_paths[question.name] = path
        # Review would show a preceding cell without a question as part of the prompt.
        manifest.handout.insert(0, Cell("markdown", prompt, path, "given", question.name))
        manifest.solution.append(Cell("markdown", model_answer, path, "answer", question.name))
