"""Read the members of Canvas's groups, which neither its download nor its gradebook states."""

from ..errors import GraderError
from ..model.submission import CANVAS
from .course_gradebooks import parse_canvas_id
from .gradebook import Gradebook
from .gradebook_file import list_tables


def assign_groups(gradebook: Gradebook, content: bytes, name: str) -> None:
    """Set each student's group from `content`, the roster `name` of a Canvas group set."""
    if gradebook.system != CANVAS:
        raise GraderError(f"--groups is for Canvas, and this is a {gradebook.system} gradebook.")
    for _, table in list_tables(content, name):
        if table.has_headers("canvas_user_id", "group_name"):
            table.validate_rows(name)
            groups_by_id = {
                parse_canvas_id(table.get_cell(row, "canvas_user_id")): table.get_cell(
                    row, "group_name"
                )
                for row in table.rows
            }
            for student in gradebook.students:
                student.group = groups_by_id.get(student.lms_id, "")
            if not any(student.group for student in gradebook.students):
                raise GraderError(f"{name} has no group for any student of the gradebook.")
            return
    raise GraderError(
        f"{name} lacks the column canvas_user_id or group_name. Give the course roster that the "
        "group set's Import dialog offers for download."
    )
