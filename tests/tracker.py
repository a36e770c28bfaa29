"""An issue tracker on loopback. Each token has its own 25 issues, of which 5 are bugs."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CLI = (Path(__file__).parent / "fixtures/tracker.py").read_text()
TOKEN = "token-made-up-for-the-tests"


def issues():
    return [{"id": n, "label": "bug" if n % 5 == 0 else "task", "open": True} for n in range(1, 26)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        tenants, token = self.server.tenants, self.headers["Authorization"]
        if self.path == "/tenants":
            tenants[token := f"tenant-{uuid.uuid4().hex}"] = issues()
            self.server.made.append(token)
            return self.reply(200, token)
        if token not in tenants:
            return self.reply(401, "{}")
        if self.command == "POST":
            self.rfile.read(int(self.headers["Content-Length"]))
            tenants[token][int(self.path[1:]) - 1]["open"] = False
        self.reply(200, json.dumps(tenants.pop(token) if self.command == "DELETE" else tenants[token]))

    do_POST = do_DELETE = do_GET

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tenants, server.made = {TOKEN: issues()}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
