"""A small web service with a token, over HTTP or HTTPS, and clients of it in three languages."""

import base64
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import trustme

TOKEN = "made-up/token+0123456789"
AUTHORITY = trustme.CA()

PYTHON = """
import json, os, sys, urllib.error, urllib.request

def ask(path, data=None):
    headers = {"Authorization": "token " + os.environ["NOTES_TOKEN"]}
    try:
        request = urllib.request.Request(os.environ["NOTES_URL"] + path, data, headers)
        return json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        sys.exit(f"error: {error.read().decode()}")

match sys.argv[1:]:
    case ["list"]:
        print("\\n".join(ask("/notes?page=1")))
    case ["page", number] if number.isdigit():
        print("\\n".join(ask(f"/notes?page={number}")))
    case ["add", text] if text != "--help":
        ask("/notes", json.dumps({"text": text}).encode())
    case _:
        print("usage: t COMMAND\\n\\nCommands:\\n  list  List notes\\n  page  One page\\n  add   Add a note")
"""
NODE = """
fetch(process.env.NOTES_URL + "/notes?page=1", {headers: {authorization: "token " + process.env.NOTES_TOKEN}})
  .then(reply => reply.json()).then(notes => console.log(notes.join("\\n")))
"""
GO = """
package main
import ("encoding/json"; "fmt"; "net/http"; "os"; "strings")
func main() {
    request, _ := http.NewRequest("GET", os.Getenv("NOTES_URL")+"/notes?page=1", nil)
    request.Header.Set("Authorization", "token "+os.Getenv("NOTES_TOKEN"))
    reply, err := http.DefaultClient.Do(request)
    if err != nil { panic(err) }
    var notes []string
    json.NewDecoder(reply.Body).Decode(&notes)
    fmt.Println(strings.Join(notes, "\\n"))
}
"""


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.got.append((self.command, self.path, dict(self.headers), body))
        login = f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}"
        query = parse_qs(url.query)
        status, headers, answer = 200, {"Set-Cookie": "session=made-up-session"}, {}
        if self.headers["authorization"] not in (f"token {TOKEN}", login, "tenant") and query.get(
            "token"
        ) != [TOKEN]:
            status = 401
        elif url.path == "/busy":
            status = 429
        elif url.path == "/echo":
            answer = {"path": self.path, "headers": dict(self.headers)}
        elif url.path == "/notes" and self.command == "GET":
            page = int(query["page"][0])
            answer, headers["X-Total-Count"] = server.notes[2 * page - 2 : 2 * page], len(server.notes)
        elif url.path == "/notes":
            server.notes.append(json.loads(body)["text"])
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode() * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass


@contextmanager
def serving(secure=False):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if secure:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            AUTHORITY.issue_cert("localhost").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.notes, server.got, server.host = ["a", "b", "c"], [], f"localhost:{server.server_port}"
        server.url = f"{'https' if secure else 'http'}://{server.host}"
        server.stop = lambda: (server.shutdown(), server.server_close())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.stop()
