"""The students and the server of the tests of `grader review`."""

import base64
import contextlib
import io
import signal
import subprocess
import sys

from PIL import Image

FIRST_STUDENT, SECOND_STUDENT, THIRD_STUDENT = "student-one", "student-two", "student-zero"


def attach_plot(editor, color):
    Image.new("RGB", (40, 30), color).save(png := io.BytesIO(), "png")
    attachment = {"image/png": base64.b64encode(png.getvalue()).decode()}
    editor.cells[editor.index("Hold out")]["attachments"] = {"plot.png": attachment}
    return editor


@contextlib.contextmanager
def run_review_server(directory):
    """Run `review` in a subprocess and yield its URL. It must print nothing else."""
    script = "import sys; from grader.reviewing.server import review; review(sys.argv[1])"
    with subprocess.Popen(
        [sys.executable, "-u", "-c", script, directory],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate()[0], server.returncode) == ("", 0)
