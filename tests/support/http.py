"""An HTTP server on 127.0.0.1."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def serve_files(files):
    """Serve `files`, which maps names to bytes. Yield the base URL and the requested names."""
    requested_names = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_names.append(name := self.path.lstrip("/"))
            self.send_response(200 if name in files else 404)
            self.end_headers()
            self.wfile.write(files.get(name, b""))

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requested_names
        finally:
            server.shutdown()
