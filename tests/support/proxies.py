"""Run a test's code on proxies of a student's objects, with both ends in this process."""

import textwrap

from grader.proxy.client import ClientConnection
from grader.proxy.comparisons import GuardPolicy
from grader.proxy.remote_globals import RemoteGlobals
from grader.proxy.server import ServerConnection

IMPORTS = "import copy, math, numpy as np, pandas as pd, pytest, scipy.sparse, torch\n"


def execute_source(source, namespace=None):
    """Execute `source` after `IMPORTS`, and return its globals."""
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(IMPORTS + textwrap.dedent(source), namespace)
    return namespace


def run_on_proxies(student_source, test_source, solution_features=None):
    """Execute both sources, and return the bytes that the student's side received."""
    received = []

    def send_to_student(request):
        received.append(request)
        return server.handle_request(request)

    def send_to_test(request):
        received.append(reply := client.handle_request(request))
        return reply

    server = ServerConnection(send_to_test, execute_source(student_source), lambda error: "")
    client = ClientConnection(send_to_student, GuardPolicy(solution_features=solution_features))
    execute_source(test_source, RemoteGlobals(client))
    return b"".join(received)
