"""Find the checks that the solution fails on this machine, for example for a missing package."""

from collections.abc import Callable, Collection

from ..model.bundle import Question
from ..model.grades import Grade


class SolutionBaseline:
    """`score_solution` grades the solution on the questions with the given names."""

    def __init__(
        self, questions: list[Question], score_solution: Callable[[Collection[str]], Grade]
    ) -> None:
        self._checks_by_question = {question.name: question.checks for question in questions}
        self._score_solution = score_solution
        self._cached_causes: dict[str, dict[str, str]] = {}  # by question and check name

    def find_failures(self, question_names: set[str]) -> dict[str, str]:
        """Return the cause of each check of these questions that the solution does not pass.

        A timeout or crash may be transient, so a question that has one is not cached.
        """
        causes: dict[str, str] = {}
        for name in question_names:
            causes |= self._cached_causes.get(name, {})
        uncached_names = question_names - self._cached_causes.keys()
        for score in self._score_solution(uncached_names).question_scores if uncached_names else ():
            checks = self._checks_by_question[score.question]
            question_causes = {
                check.name: " ".join([*score.errors, result.message])
                for check, result in zip(checks, score.results, strict=True)
                if not result.passed
            }
            causes |= question_causes
            if not any(result.outcome.is_fatal for result in score.results):
                self._cached_causes[score.question] = question_causes
        return causes
