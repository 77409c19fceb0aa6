"""The review's HTTP server. It listens on the loopback interface, and requires a URL token."""

import contextlib
import logging
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask
from werkzeug.serving import WSGIRequestHandler, make_server

from ..errors import GraderError
from ..reports.outputs import write_outputs
from ..reports.rendering import render_template
from ..storage.database import require_results_directory
from .views import DatabaseLocked, ReviewViews

logger = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_MAX_REQUEST_BYTES = 1 << 20
_ASSET_MIME_TYPES = {"review.css": "text/css", "review.js": "text/javascript"}
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def review(
    results: str | Path, *, port: int = 0, announce: Callable[[str], object] = print
) -> None:
    """Serve pages for scoring the grades in the directory `results` manually, until Ctrl-C.

    `announce` is called once, with the URL to open. A `port` of 0 selects any free port. Each score
    is written at once to grades.csv and the student's feedback, and to report.html at the end.
    """
    views, token = ReviewViews(require_results_directory(results)), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise GraderError(f"Cannot serve on port {port} ({error}). Choose another port.") from None
    with listener:
        _refresh_outputs(views)
        port = listener.getsockname()[1]
        server = make_server(
            _HOST,
            port,
            _create_app(views, token, port),
            threaded=True,
            request_handler=_SilentRequestHandler,
            fd=listener.fileno(),
        )
        with server, contextlib.suppress(KeyboardInterrupt):
            logger.info("Serving %s on port %d", views.directory, port)
            announce(f"http://{_HOST}:{port}/{token}/")
            server.serve_forever()
    _refresh_outputs(views)


class _SilentRequestHandler(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """Discard the record, because every URL contains the token."""


def _refresh_outputs(views: ReviewViews) -> None:
    """Write every output, unless another command holds the database: `grade` writes them too."""
    with contextlib.suppress(DatabaseLocked), views.open_service() as service:
        write_outputs(service.database, service.directory)


def _create_app(views: ReviewViews, token: str, port: int) -> flask.Flask:
    """Return an application whose paths all start with `token`.

    The token is not a cookie, because browsers send a cookie to every port of its host.
    """
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES

    @app.before_request
    def authorize_request() -> flask.Response | None:
        # Checking the Host header prevents DNS rebinding.
        host = flask.request.headers.get("Host", "").removesuffix(f":{port}")
        request_token = flask.request.path.split("/")[1].encode(errors="replace")
        if host in (_HOST, "localhost") and secrets.compare_digest(request_token, token.encode()):
            return None
        return _make_text_response("Open the URL that `grader review` printed.", 403)

    @app.after_request
    def add_security_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_SECURITY_HEADERS)
        return response

    @app.errorhandler(GraderError)
    def report_error(error: GraderError) -> flask.Response:
        logger.debug("Rejected a request to %s: %s", flask.request.endpoint, error)
        return _make_text_response(str(error), 503 if isinstance(error, DatabaseLocked) else 400)

    @app.get(f"/{token}/<any({', '.join(map(repr, _ASSET_MIME_TYPES))}):name>")
    def get_asset(name: str) -> flask.Response:
        return flask.Response(render_template(name), mimetype=_ASSET_MIME_TYPES[name])

    app.get(f"/{token}/")(views.show_questions)
    app.get(f"/{token}/answer")(views.show_answer)
    app.post(f"/{token}/answer")(views.save_score)
    app.post(f"/{token}/rubric")(views.edit_rubric)
    app.post(f"/{token}/anonymization")(views.set_anonymization)
    return app


def _make_text_response(message: str, status: int) -> flask.Response:
    return flask.Response(message, status, mimetype="text/plain")
