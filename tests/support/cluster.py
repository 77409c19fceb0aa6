"""A real Dask scheduler and real workers on 127.0.0.1."""

import json
import os
import subprocess
import sys

import distributed
import psutil

from tests.support.files import write_tree
from tests.support.runs import is_alive, wait_until

_LOOPBACK_OPTIONS = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Cluster:
    """Starts a scheduler. Its processes run in `directory`, and share `temporary_directory`."""

    def __init__(self, directory, protocol="tcp"):
        self.directory, self.temporary_directory, self.processes = directory, directory / "tmp", {}
        self.temporary_directory.mkdir()
        file = directory / "scheduler.json"
        options = "--protocol", protocol, "--port", "0", "--scheduler-file", file
        self._start_process("scheduler", "scheduler", *options)
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add_worker(self, name, preload_source="pass"):
        script = write_tree(self.directory, {f"{name}.py": preload_source}) / f"{name}.py"
        options = "--name", name, "--nthreads", "1", "--no-nanny", "--preload", script
        self._start_process(name, "worker", self.address, *options)

    def wait_for_workers(self, *names):
        """Wait until exactly the workers in `names` are connected."""

        def list_worker_names():
            workers = self.client.scheduler_info(n_workers=-1)["workers"]
            return {worker["name"] for worker in workers.values()}

        wait_until(lambda: list_worker_names() == set(names))

    def kill_process(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def list_descendants(self, name):
        """Return the judges, fork servers and sandboxes of the worker `name`."""
        return psutil.Process(self.processes[name].pid).children(recursive=True)

    def wait_for_cleanup(self):
        """Wait until no process or temporary file of a grading run remains."""
        wait_until(
            lambda: not any(is_alive(p) for n in self.processes for p in self.list_descendants(n))
        )
        wait_until(lambda: not list(self.temporary_directory.glob("grader-*")))

    def close(self):
        self.client.close()
        for name in list(self.processes):
            self.kill_process(name)

    def _start_process(self, name, role, *options):
        self.processes[name] = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *_LOOPBACK_OPTIONS],
            cwd=self.directory,
            env=os.environ | {"TMPDIR": str(self.temporary_directory)},
            stderr=subprocess.DEVNULL,
        )
