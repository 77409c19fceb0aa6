"""The commands that need no sandbox. CI also runs this file on macOS and Windows."""

import http.client
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

from tests.support.files import read_grade_rows

COMMAND = [sys.executable, "-u", "-m", "grader"]


def test_build_check_and_review_succeed(tmp_path):
    directory = tmp_path / "cours d'été"
    directory.mkdir()

    def run_command(arguments):
        return subprocess.run([*COMMAND, *arguments.split()], cwd=directory).returncode

    assert run_command("new hw") == 0
    assert run_command("build hw -o dist") == 0
    assert run_command("check dist/hw/solution/hw.ipynb") == 0
    assert run_command("check dist/hw/student/hw.ipynb") == 1
    assert run_command("grade dist/hw/bundle.zip dist/hw/solution -o out --no-sandbox") == 0
    assert [row["total"] for row in read_grade_rows(directory / "out").values()] == ["8"]

    with subprocess.Popen(
        [*COMMAND, "review", "out"], cwd=directory, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = urlsplit(server.stdout.readline().split()[-1])
            with closing(http.client.HTTPConnection(url.netloc)) as connection:
                connection.request("GET", url.path)
                assert connection.getresponse().status == 200
        finally:
            server.kill()
