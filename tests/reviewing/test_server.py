"""Access control and start-up errors of the review server."""

import contextlib
import http.client
import socket
from urllib.parse import urlsplit

import pytest

import grader
from grader.reviewing.server import review
from tests.support.review import run_review_server


def test_review_requires_the_loopback_host_and_the_token(review_results):
    with run_review_server(review_results) as url:
        address = urlsplit(url)
        assert address.hostname == "127.0.0.1"

        def get_status(method, path, host=address.netloc):
            with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
                connection.request(method, path, headers={"Host": host})
                response = connection.getresponse()
                assert "script-src 'self';" in response.headers["Content-Security-Policy"]
                return response.status

        for method, path in [
            ("GET", ""),
            ("GET", "review.js"),
            ("GET", "answer"),
            ("POST", "anonymization"),
        ]:
            assert get_status(method, f"/{path}") == get_status(method, f"/wrong/{path}") == 403
            assert get_status(method, address.path + path, host="other.invalid") == 403
        assert get_status("GET", address.path) == 200
        assert get_status("POST", address.path + "answer") == 400


def test_review_rejects_a_missing_database_and_a_used_port(review_results, tmp_path):
    with pytest.raises(grader.GraderError, match=r"has no results\.db"):
        review(tmp_path)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(grader.GraderError, match="Choose another port"),
    ):
        review(review_results, port=listener.getsockname()[1])
