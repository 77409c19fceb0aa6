"""Find the new name of each manually scored question after a regrade with another bundle."""

from collections import Counter
from collections.abc import Sequence

from ..model.grades import Component, ManualScore, QuestionSummary
from .manual_scores import ScoresByQuestion
from .work_digest import digest_work


def find_renamed_questions(
    manual_scores: ScoresByQuestion,
    previous: Sequence[QuestionSummary],
    current: Sequence[QuestionSummary],
) -> dict[str, str]:
    """Return new names by old name, given the questions of one student's last two grades.

    A score follows the work that it was given for. If that is blank, changed or not unique, it
    goes to a new question at the index of a removed one, where its work digest still guards it.
    """
    previous_names = [summary.question for summary in previous]
    current_names = [summary.question for summary in current]
    names_at_same_index = dict(zip(previous_names, current_names, strict=False))
    # After a deletion alone, the deleted question's text can be read as a blank neighbour's answer.
    is_deletion = set(current_names) < set(previous_names)
    blank_names = {s.question for s in previous if s.work_digests.get(Component.WRITTEN) == ""}
    candidates = [s for s in current if not (is_deletion and s.question in blank_names)]
    renames = {}
    for name, scores in manual_scores.items():
        is_removed = name not in current_names
        if previous_names == current_names and not is_removed:
            continue  # work that moved between questions was moved by the student
        matches = [summary.question for summary in candidates if _has_scored_work(summary, scores)]
        successor = names_at_same_index.get(name)
        if len(matches) == 1:
            renames[name] = matches[0]
        elif is_removed and successor is not None and successor not in previous_names:
            renames[name] = successor
    return _drop_conflicts(renames, set(manual_scores))


def _has_scored_work(summary: QuestionSummary, scores: dict[Component, ManualScore]) -> bool:
    return any(
        score.work_digest == summary.work_digests[component]
        and score.work_digest not in ("", digest_work("", summary.components.get(component, 0)))
        for component, score in scores.items()
    )


def _drop_conflicts(renames: dict[str, str], scored_names: set[str]) -> dict[str, str]:
    """Drop each rename that would overwrite the scores of another question."""
    renames = {old: new for old, new in renames.items() if old != new}
    name_counts = Counter(renames.get(name, name) for name in scored_names)
    valid = {old: new for old, new in renames.items() if name_counts[new] == 1}
    return valid if valid == renames else _drop_conflicts(valid, scored_names)
