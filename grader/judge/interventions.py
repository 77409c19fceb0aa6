"""Recognize interventions: in the incidents that a sandbox reports, and in a statement's text."""

import ast
import re

from ..model.interventions import Intervention, InterventionKind
from ..notebooks.statements import Statement
from ..sandbox.incidents import Incident, IncidentKind

_KINDS = {
    IncidentKind.DENIED_SYSTEM_CALL: InterventionKind.DENIED_SYSTEM_CALL,
    IncidentKind.MISSING_GPU: InterventionKind.MISSING_GPU,
    IncidentKind.MISSING_MODULE: InterventionKind.MISSING_PACKAGE,
    IncidentKind.UNKNOWN_MAGIC: InterventionKind.SKIPPED_MAGIC,
    IncidentKind.PROMPT: InterventionKind.UNANSWERED_PROMPT,
}
# Code often tests these paths before it uses them, so that their absence raises no exception.
_FOREIGN_PATH = re.compile(
    r"(?<![\w/:.~-])(?:/content/(?:g?drive|sample_data)\b|/kaggle/input\b|[A-Za-z]:[\\/]\w"
    r"|/(?:Users|Volumes|home|mnt|scratch|workspace)/\w|~/(?:Desktop|Documents|Downloads)\b"
    r"|[./]*g?drive/(?:My ?Drive|Shared)|My ?Drive\b)[^\n\"']*"
)
_PATH_ROOT = re.compile(r"/content/sample_data|/kaggle/input|/[^/]+|[A-Za-z]:|~|\.\.")
_DRIVE = re.compile(r"^/content/g?drive\b|\bMy ?Drive\b|\bShared ?drives\b")
_SHELL_CALL = re.compile(r"\.(?:system|getoutput|popen|run_cell_magic)\(|\bsubprocess\.")
_DOWNLOAD = re.compile(
    r"\b(?:wget|curl|gdown|gsutil|kaggle \w|git (?:clone|pull)|hf |huggingface-cli)"
)
_COLAB_UPLOAD = re.compile(r"\bfiles\.upload\(")
# A skipped line that installs programs or runs further commands could have provided a file.
_SKIPPED_COMMAND = re.compile(r"[%!].*(?:\bapt\b|&&|;)")
_VERSION_REQUEST = re.compile(r"[%!]?.*\binstall\b.*(?:[=<>]| -U\b| --upgrade\b)")


def interpret_incident(incident: Incident, location: str = "") -> Intervention | None:
    """Return the intervention that `incident` shows by itself. `location` goes in its detail."""
    subject, details = incident.subject.replace("`", "'"), [location]
    if incident.kind is IncidentKind.DENIED_PATH:
        return _make_path_intervention(subject, location)
    if incident.kind is IncidentKind.DENIED_NETWORK:
        details.insert(0, subject and f"`{subject}`")
        return Intervention(
            InterventionKind.DENIED_NETWORK, detail=", ".join(filter(None, details))
        )
    if incident.kind in _KINDS:
        return Intervention(_KINDS[incident.kind], subject, location)
    return None


def inspect_statement(statement: Statement, location: str, given_code: str) -> list[Intervention]:
    """Return the interventions that the text of `statement` shows, whether or not it raises.

    A path that also occurs in `given_code` is the author's, and works in the sandbox.
    """
    source = statement.source
    if source == "pass" and _SKIPPED_COMMAND.match(statement.first_line):
        return [Intervention(InterventionKind.SKIPPED_MAGIC, detail=location)]
    if _SHELL_CALL.search(source) and _DOWNLOAD.search(source):
        return [Intervention(InterventionKind.DENIED_NETWORK, detail=location)]
    if _COLAB_UPLOAD.search(source):
        return [Intervention(InterventionKind.UNANSWERED_PROMPT, detail=location)]
    if not _FOREIGN_PATH.search(source.replace("\\\\", "\\")):
        return []
    matches = map(_FOREIGN_PATH.search, _list_strings(source))
    paths = [match[0] for match in matches if match and match[0] not in given_code]
    return [_make_path_intervention(path[:200], location) for path in paths[:1]]


def requests_version(statement: Statement, package: str) -> bool:
    """Return whether `statement` is a skipped line that installs another version of `package`."""
    names = re.findall(r"[\w-]+", statement.first_line.lower().replace("scikit-learn", "sklearn"))
    is_request = statement.source == "pass" and _VERSION_REQUEST.match(statement.first_line)
    return bool(is_request) and package.lower() in names


def _make_path_intervention(path: str, location: str) -> Intervention:
    """The subject is the path's root, so that students with different directories share it."""
    match = _PATH_ROOT.match(path)
    root = "/content/drive" if _DRIVE.search(path) else match[0] if match else "Windows"
    detail = ", ".join(filter(None, [f"`{path}`" if path != root else "", location]))
    return Intervention(InterventionKind.DENIED_PATH, root, detail)


def _list_strings(source: str) -> list[str]:
    """Return the string literals in `source`, except docstrings and the point of `drive.mount`."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # it shares a line with another statement
        return []
    ignored: set[ast.AST] = set()
    for node in nodes:
        match node:
            case ast.Expr(ast.Constant() as constant):
                ignored.add(constant)
            case ast.Call(ast.Attribute(_, "mount") | ast.Name("print")):
                ignored.update(node.args)
    constants = [node for node in nodes if isinstance(node, ast.Constant) and node not in ignored]
    return [node.value for node in constants if isinstance(node.value, str)]
