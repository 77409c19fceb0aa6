"""Convert an Otter or nbgrader test to a check."""

import ast
import builtins
import doctest
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..checks.model import Check, CheckKind
from ..core import codec
from ..inline.runner import ImportedTestForm
from ..notebooks.dependencies import find_free_names
from ..notebooks.name_analysis import NameUsage, analyze_names
from ..notebooks.symbol_index import list_stored_names


def parse_test(form: ImportedTestForm, source: str) -> ast.Module:
    if form != "doctest":
        return ast.parse(source)
    examples = doctest.DocTestParser().get_examples(source)
    return ast.parse("".join(example.source for example in examples))


@dataclass
class InlineTest:
    """An imported test. `inline.runner.execute_test` describes the fields that it takes."""

    form: ImportedTestForm
    source: str
    hidden: bool
    points: float
    output: str | None = None
    title: str = ""
    hint: str = ""
    success_message: str = ""
    out_of: float = 0.0  # a last value below this is partial credit, as in nbgrader
    ignored_stderr: str | None = None
    setup_length: int = 0  # see `Check.setup_length`

    @property
    def tree(self) -> ast.Module:
        return parse_test(self.form, self.source)

    @property
    def names(self) -> NameUsage:
        """The test's global names. Its `uses` are only those that the notebook must define."""
        body = self.tree.body
        names = analyze_names(body)
        names.uses = find_free_names(analyze_names([node]) for node in body)
        if self.form == "function" and body and isinstance(function := body[-1], ast.FunctionDef):
            names.uses |= {parameter.arg for parameter in function.args.args} - {"env"}
        return names

    @property
    def importable_names(self) -> set[str]:
        """The free names, and those that only a `try` binds, as an expanded star import does."""
        body = [node for node in self.tree.body if not isinstance(node, ast.Try)]
        return self.names.uses | find_free_names(analyze_names([node]) for node in body)

    def to_check(
        self,
        question_name: str,
        test_number: int,
        imports: Mapping[str, str],
        answer_names: Collection[str],
    ) -> Check:
        """Return this test as a check of the question `question_name`.

        `imports` maps names to trusted import statements, which run before the test. The names in
        `answer_names` keep the student's values, even if they are also imports or builtins.
        """
        names, tree = self.names, self.tree
        local_names = names.binds | set(list_stored_names(tree))
        local_names |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        imported_names = (self.importable_names & imports.keys()) - set(answer_names)
        redefined_names = local_names | (names.uses & set(answer_names))
        test: dict[str, Any] = {
            "form": self.form,
            "source": self.source,
            "output": self.output,
            "imports": [imports[name] for name in sorted(imported_names)],
            "own": sorted(redefined_names & set(dir(builtins))),
        }
        if self.ignored_stderr is not None:
            test["ignored_stderr"] = self.ignored_stderr
        return Check(
            name=f"{question_name}:{test_number}",
            title=self.title or f"Test {test_number}",
            kind=CheckKind.IMPORTED_TEST,
            hidden=self.hidden,
            cases=[codec.encode({"test": test, "out_of": self.out_of})],
            points=self.points,
            fixtures=["student", "judge_files"],
            hint=self.hint,
            setup_length=self.setup_length,
            success_message=self.success_message,
            use_temporary_snapshot=self.form == "shared" and not self.hidden,
        )
