"""Identify the work that a manual score applies to. The digest is stored in results.db."""

import hashlib
import json

from ..model.grades import Component, QuestionScore


def compute_work_digest(score: QuestionScore, component: Component) -> str:
    """Return a digest of the student's work on `component` and of its maximum points.

    The digest of a missing written answer is empty.
    """
    if component == Component.WRITTEN and score.answer is None:
        return ""
    work = [score.answer, score.images] if component == Component.WRITTEN else score.code
    return digest_work(work, score.components.get(component, 0))


def digest_work(work: object, max_points: float) -> str:
    text = json.dumps([work, float(max_points)])
    return hashlib.sha256(text.encode()).hexdigest()[:20]
