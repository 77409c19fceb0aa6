"""Convert the declarations in mistakes.py and alternatives.py to edits of the solution."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...errors import GraderError
from ...variants import DECLARATIONS_ATTRIBUTE, VariantDeclaration, VariantKind
from ..master.markers import remove_markers
from ..model import QuestionSpec
from ..output import Variant
from ..source_files import VARIANT_MODULES, import_author_module
from .python_module import Definition, PythonModule, format_program
from .solution_modules import Scope, SolutionModules


class VariantReader:
    def __init__(
        self,
        solutions: SolutionModules,
        question_specs: Mapping[str, QuestionSpec],
        given_definitions: Sequence[Definition],
    ) -> None:
        self._solutions = solutions
        self._targets = {  # the question and the definition of each name that students write
            name: (question, definition)
            for question, spec in question_specs.items()
            for definition in spec.student_definitions
            for name in definition.binds
        }
        self._public_scope = Scope()
        self._public_scope.add_definitions(given_definitions)
        self._public_scope.add_definitions(definition for _, definition in self._targets.values())

    def read_variants(self, directory: Path) -> list[Variant]:
        """Import the variant modules in `directory`, and return their declarations as edits."""
        variants = []
        for name in VARIANT_MODULES:
            if not (path := directory / f"{name}.py").exists():
                continue
            if self._solutions.directory:  # they may import `solutions`
                sys.path.insert(0, str(self._solutions.directory.parent.resolve()))
            module = PythonModule(path)
            declarations = getattr(
                import_author_module(directory, name), DECLARATIONS_ATTRIBUTE, ()
            )
            variants += [self._make_variant(declaration, module) for declaration in declarations]
        return variants

    def _make_variant(self, declaration: VariantDeclaration, module: PythonModule) -> Variant:
        location = f"{module.path}, line {declaration.line_number}"
        if declaration.target not in self._targets:
            raise GraderError(
                f"{location}: students do not write `{declaration.target}`. "
                f"They write: {', '.join(self._targets)}."
            )
        question, target = self._targets[declaration.target]
        if declaration.definition_name:
            old = remove_markers(target.text)
            new = self._format_replacement(module, declaration.definition_name, declaration.target)
        elif declaration.old is None or declaration.new is None:
            raise GraderError(f"{location}: give `old` and `new`, or decorate a definition.")
        elif declaration.kind is VariantKind.EQUIVALENT:
            old, new = declaration.old, declaration.new
        else:
            helpers = self._solutions.slice_definitions([target], self._public_scope)
            old = _find_containing_source(declaration.old, [target, *helpers], location)
            new = old.replace(declaration.old, declaration.new)
        return Variant(
            kind=declaration.kind,
            question=question,
            target=declaration.target,
            old=old,
            new=new,
            explanation=declaration.explanation,
            location=location,
        )

    def _format_replacement(self, module: PythonModule, name: str, target_name: str) -> str:
        """Return the definition `name` of `module` and its helpers, renamed to `target_name`."""
        replacement = module.remove_decorators(name)
        definitions = self._solutions.slice_definitions([replacement], self._public_scope)
        code = remove_markers(format_program(definitions, include_future_import=False)).lstrip()
        calls_original = any(target_name in d.uses and d.module is module for d in definitions)
        if calls_original:
            original = remove_markers(self._targets[target_name][1].text)
            code = _rename(f"{original}\n\n\n{code}", target_name, f"_original_{target_name}")
        return _rename(code, name, target_name)


def _find_containing_source(text: str, definitions: list[Definition], location: str) -> str:
    """Return the source of the first of `definitions` that contains `text`, exactly once."""
    for definition in definitions:
        source = remove_markers(definition.text)
        if (count := source.count(text)) == 1:
            return source
        if count:
            raise GraderError(
                f"{location}: {text!r} occurs {count} times at {definition.location}. "
                "Quote more of it."
            )
    raise GraderError(
        f"{location}: {text!r} is not in the definition at {definitions[0].location}, "
        "nor in its helpers."
    )


def _rename(code: str, old_name: str, new_name: str) -> str:
    return re.sub(rf"(?<![\w.]){re.escape(old_name)}\b", new_name, code)
