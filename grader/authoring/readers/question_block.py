"""Parse a question block of assignment.md, and create the checks of a fixed answer."""

import ast
import re
from typing import Annotated, Any

import msgspec
import yaml

from ...checks.model import Check, CheckKind
from ...core import codec
from ...errors import GraderError

# The stored name of each answer form, and its description in the handout.
_FORM_DESCRIPTIONS = {
    "choice": "the label of your choice, in quotes",
    "choices": "a list of the labels, in quotes, of all that apply",
    "truth": "`True` or `False`",
    "number": "a number",
    "text": "a string",
    "list": "a list",
}
_FORMS_BY_TYPE = {bool: "truth", int: "number", float: "number", str: "text", list: "list"}
_NUMERIC_TEXT = re.compile(r"[-+(.]*\d[\d\s_,.:%()*/^eE+-]*")


class QuestionBlock(msgspec.Struct, forbid_unknown_fields=True):
    """The keys of a question block. docs/authoring.md describes them."""

    name: str
    points: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 1
    write: list[str] | str = []
    forbid: list[str] | str = []
    choices: dict[str, Any] = {}
    answer: Any = None
    tolerance: Annotated[float, msgspec.Meta(ge=0)] | None = None
    manual: bool = False
    submit: list[str] | str = []
    max_size: str | None = None


def parse_question_block(body: str, location: str) -> QuestionBlock:
    """Parse the YAML `body` of a question block. Errors are reported at `location`."""
    try:
        fields, text_fields = yaml.safe_load(body), yaml.load(body, yaml.BaseLoader)
        if isinstance(fields, dict) and "choices" in fields:  # `no` and `1` are labels here
            fields |= {key: text_fields[key] for key in ("choices", "answer") if key in fields}
        elif isinstance(fields, dict) and "answer" in fields and not fields.get("manual"):
            nodes = {key.value: node for key, node in getattr(yaml.compose(body), "value", ())}
            fields["answer"] = _parse_answer(nodes["answer"], location)
        block = msgspec.convert(fields, QuestionBlock, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        cause, keys = " ".join(str(error).split()), ", ".join(QuestionBlock.__struct_fields__)
        raise GraderError(f"{location}: {cause}. The keys are: {keys}.") from None
    has_fixed_answer = block.answer is not None and not block.manual
    if block.max_size and not block.submit:
        raise GraderError(f"{location}: `max_size` applies only with `submit`.")
    if [bool(block.write or block.submit), has_fixed_answer, block.manual].count(True) != 1:
        raise GraderError(
            f"{location}: give exactly one of `write`, `answer` and `manual: true`. "
            "`submit` can replace or accompany `write`."
        )
    return block


def make_fixed_answer(block: QuestionBlock, location: str) -> tuple[list[Check], str]:
    """Return the public form check and the hidden key check of `block`, and the form in words."""
    if not block.name.isidentifier():
        raise GraderError(
            f"{location}: the name is also the answer's variable, so it must be an identifier."
        )
    if block.tolerance and block.tolerance >= 1:
        raise GraderError(
            f"{location}: zeros would pass with `tolerance: {block.tolerance:g}`. "
            "It is relative, so 1% is 0.01."
        )
    form = _get_answer_form(block, location)
    form_case = {"name": block.name, "form": form, "choices": list(block.choices)}
    key_case = form_case | {"key": block.answer, "tolerance": block.tolerance}
    form_check = Check(
        name=f"{block.name}:form",
        title="The answer has the right form",
        kind=CheckKind.ANSWER_FORM,
        hidden=False,
        cases=[codec.encode(form_case)],
    )
    key_check = Check(
        name=f"{block.name}:key",
        title="The answer is right",
        kind=CheckKind.ANSWER_KEY,
        hidden=True,
        cases=[codec.encode(key_case)],
        points=block.points,
    )
    return [form_check, key_check], _FORM_DESCRIPTIONS[form]


def ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse_answer(node: yaml.Node, location: str) -> Any:
    """Parse a fixed answer by Python's rules. YAML reads 1e-3 as a string, and 0110 as 72."""
    if isinstance(node, yaml.SequenceNode):
        return [_parse_answer(item, location) for item in node.value]
    if not isinstance(node, yaml.ScalarNode) or not node.value:
        return None
    text = node.value
    if node.style:  # it is quoted
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not _NUMERIC_TEXT.fullmatch(text):
        return text
    numerator, _, denominator = text.partition("/")
    try:
        if denominator:
            value = ast.literal_eval(numerator.strip()) / float(denominator)
        else:
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, ZeroDivisionError):
        value = None
    if not isinstance(value, (int, float)):
        raise GraderError(
            f"{location}: the answer `{text}` is ambiguous. "
            "Write a plain number, a [list], or text in quotes."
        )
    return value


def _get_answer_form(block: QuestionBlock, location: str) -> str:
    key, labels = block.answer, list(block.choices)
    if labels:
        if not all(item in labels for item in ensure_list(key)):
            raise GraderError(f"{location}: the answer {key!r} is not among {', '.join(labels)}.")
        return "choices" if isinstance(key, list) else "choice"
    try:
        ast.literal_eval(repr(key))  # the solution notebook holds this text
        return _FORMS_BY_TYPE[type(key)]
    except (ValueError, SyntaxError, KeyError):
        raise GraderError(
            f"{location}: an answer is a number, a string, true or false, or a list."
        ) from None
