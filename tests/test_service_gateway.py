"""A client of a web service, behind the gateway. Every secret and server here is the test's own."""

import shlex
import shutil
import sys

import pytest
import service_parts as parts
from studies import branch, edit, study_of
from test_init import repository

from tooltrial import Study, TooltrialError
from tooltrial.evaluator.service.asked import Asked
from tooltrial.experiments.checkup import data
from tooltrial.experiments.lab import Lab
from tooltrial.model.service import Service, placeholder
from tooltrial.system import sandbox

needs_sandbox = pytest.mark.skipif(sandbox.program() is None, reason="bubblewrap does not work here")
PYTHON = f'exec {shlex.quote(sys.executable)} -I -S "$(dirname "$0")/t.py" "$@"'
CURL = 'curl -sS -m 20 -H "Authorization: token $NOTES_TOKEN"'
BANK = "- {id: first, question: Which note is first?, expect: a, starts: [t list | head -1]}"


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path_factory):
    parts.AUTHORITY.cert_pem.write_to_path(trusted := tmp_path_factory.mktemp("trusted") / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("NOTES_TOKEN", parts.TOKEN)


@pytest.fixture
def server():
    with parts.serving(secure=True) as made:
        yield made


def client(folder, server, script=PYTHON, tool="", rest="", files=None):
    service = f"[service]\nhosts = ['{server.host}']\nsecrets = ['NOTES_TOKEN']\nread_paths = ['/search']\n"
    tool = f"env = {{NOTES_URL = '{server.url}'}}\n{tool}"
    return study_of(
        folder, script, BANK, tool, rest=service + rest, files={"t.py": parts.PYTHON, **(files or {})}
    )


def shell(study, command):
    """What a command of the agent's prints, and the calls that it made."""
    lab = Lab(study.folder)
    with lab.bench(lab.base) as bench, bench.open(bench.start) as recorder:
        return recorder.space.shell(command, seconds=100).stdout, recorder.calls()


def holding(folder, *texts):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(text.encode() in path.read_bytes() for text in texts)]


@pytest.mark.parametrize("secure", [True, False])
@pytest.mark.parametrize("sandboxed", ["true", "false"])
def test_reads_are_recorded_and_no_write_or_secret_gets_through(tmp_path, secure, sandboxed):
    with parts.serving(secure) as server:
        study = client(tmp_path, server, rest=f"[run]\nsandbox = {sandboxed}")
        writes = [
            f"{CURL} -X {method} -d x {server.url}/notes" for method in ("POST", "PUT", "PATCH", "DELETE")
        ]
        echoes = [
            f"{CURL} -i -H \"X-Note: $NOTES_TOKEN\" '{server.url}/echo?q='$NOTES_TOKEN",
            f"curl -sS -u me:$NOTES_TOKEN {server.url}/echo",
            f"curl -sS {server.url}/echo?token=$NOTES_TOKEN",
        ]
        printed, (listed, added) = shell(study, "; ".join(["t list; t add d; env", *writes, *echoes]))
        assert [method for method, *_ in server.got] == ["GET"] * 4 and printed.count('"path": "/echo') == 3
        assert (
            server.got[1][1] == f"/echo?q={server.got[1][2]['x-note']}" and "made-up" not in server.got[1][1]
        )
        assert "made-up" not in printed and "bWU6bWFk" not in printed and printed.count("was not sent") == 5
        (read,) = listed.requests
        assert (listed.stdout, read.answer, read.headers) == ("a\nb\n", '["a", "b"]', ("x-total-count: 3",))
        assert added.writes == (f'POST {server.url}/notes {{"text": "d"}}',) and added.exit_code == 1
        server.notes.insert(0, "new")
        assert shell(study, "t list")[0] == "a\nb\n" and len(server.got) == 4
        assert holding(tmp_path, "made-up", "bWU6bWFk") == []
        version = Lab(tmp_path).data_version
        study.refresh()
        assert shell(study, "t list")[0] == "new\na\n" and Lab(tmp_path).data_version != version


@needs_sandbox
def test_a_secret_goes_to_the_services_hosts_alone(tmp_path, server):
    with parts.serving() as other, parts.serving() as closed:
        study = client(tmp_path, server, tool=f"hosts = ['{other.host}']")
        shell(
            study,
            f"{CURL} {other.url}; {CURL} {closed.url}; {CURL} -H 'Host: {closed.host}' {server.url}/echo",
        )
    assert other.got[0][2]["Authorization"] == f"token {placeholder('NOTES_TOKEN')}" and closed.got == []
    assert server.got[0][2]["Host"] == server.host


@pytest.mark.parametrize(
    ("reads", "method", "target", "body"),
    [
        (True, "HEAD", "/notes", ""),
        (True, "POST", "/api/notes/search", '{"text": "a"}'),
        (
            True,
            "POST",
            "/graphql",
            '{"query": "query Q { mutation } fragment F on N { a }", "variables": {}}',
        ),
        (True, "GET", "/graphql?query={a}", ""),
        (False, "GET", "/graphql?query=mutation{a}", ""),
        (False, "GET", "/notes?_method=DELETE", ""),
        (False, "PUT", "/api/notes/search", ""),
        (False, "POST", "/api/../search", ""),
        (False, "POST", "/api/a%2Fb/search", ""),
        (False, "POST", "/api/notes/search", "_method=DELETE"),
        (False, "POST", "/notes", '{"query": "{a}"}'),
        (False, "POST", "/graphql", '{"query": "query Q {a} mutation M {b}", "operationName": "M"}'),
        (False, "POST", "/graphql", '{"query": "mutation {b}", "query": "{a}"}'),
        (False, "POST", "/graphql", '{"query": "{a}", "Query": "mutation {b}"}'),
        (False, "POST", "/graphql?query=mutation{b}", '{"query": "{a}"}'),
        (False, "POST", "/graphql", '[{"query": "mutation {b}"}]'),
        (False, "POST", "/graphql", '{"query": "{a"}'),
    ],
)
def test_what_counts_as_a_read(reads, method, target, body):
    path, _, query = target.partition("?")
    asked = Asked(method, "https://a.test", path, query, (), body.encode())
    assert asked.reads(Service(hosts=["a.test"], read_paths=["/api/*/search"])) == reads


def test_requests_differ_by_all_but_what_has_no_bearing_on_the_answer():
    def key(query, **headers):
        asked = Asked("GET", "https://a.test", "/", query, tuple(headers.items()), b"")
        return asked.key(Service(hosts=["a.test"], ignore=["Nonce"]))

    assert key("a=1&b=2") == key("b=2&nonce=7&a=1", traceparent="1", **{"user-agent": "t 2"})
    assert (
        len({key("a=1&a=2"), key("a=2&a=1"), key("a=1&a=2", tenant="x"), key("a=1&a=2", authorization="x")})
        == 4
    )


def test_a_rate_limit_or_a_bad_token_is_not_recorded(tmp_path, server, monkeypatch):
    study = client(tmp_path, server)
    assert "answered 429" in shell(study, f"{CURL} {server.url}/busy")[0]
    monkeypatch.setenv("NOTES_TOKEN", "a-wrong-one")
    assert "answered 401" in shell(study, "t list")[1][0].cut_off.answer
    monkeypatch.setenv("NOTES_TOKEN", parts.TOKEN)
    assert shell(study, "t list")[0] == "a\nb\n"


def test_writes_go_to_a_backend_and_never_with_the_users_secret(tmp_path, server):
    with parts.serving() as backend:
        study = client(
            tmp_path, server, rest=f"[backend]\nsetup = 'echo AT={backend.url}'\nteardown = 'true'"
        )
        edit(tmp_path / "tooltrial.toml", "hosts = [", f"hosts = ['{backend.host}', ")
        add = """-d '{"text": "d"}'"""
        shell(study, f"curl -H 'Authorization: tenant' {add} $AT/notes; {CURL} {add} $AT/notes; t add d")
    assert (backend.notes, server.got) == (["a", "b", "c", "d"], []) and parts.TOKEN not in str(backend.got)


@needs_sandbox
@pytest.mark.parametrize("program", ["node", pytest.param("go", marks=pytest.mark.slow)])
def test_node_and_go_clients_work_over_https(tmp_path, server, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    script = {"node": 'node "$(dirname "$0")/t.js"', "go": '"$(dirname "$0")/main"'}[program]
    build = "build = 'go build main.go'" * (program == "go")
    study = client(tmp_path, server, script, build, files={"t.js": parts.NODE, "main.go": parts.GO})
    assert shell(study, "t")[0] == "a\nb\n"


@pytest.mark.parametrize(
    ("script", "sandboxed", "said"),
    [
        (f"{CURL} --noproxy '*' $NOTES_URL --cacert /dev/null", "false", "never came.*HTTPS_PROXY"),
        (f"unset SSL_CERT_FILE CURL_CA_BUNDLE; {CURL} $NOTES_URL", "true", "distrusts.*SSL_CERT_FILE"),
        (f"{CURL} -f $NOTES_URL/busy", "true", "(?s)No command worked.*answered 429"),
    ],
)
def test_the_checkup_names_why_a_tool_cannot_use_the_gateway(tmp_path, server, script, sandboxed, said):
    client(tmp_path, server, script, rest=f"[run]\nsandbox = {sandboxed}")
    lab = Lab(tmp_path)
    with lab.bench(lab.base) as bench, pytest.raises(TooltrialError, match=said):
        data.check(lab, bench)


def test_a_secret_is_refused_where_commands_would_hold_it(tmp_path, server):
    study = client(tmp_path, server, tool="home = 'home'", files={"home/.notes": f"token = {parts.TOKEN}"})
    with pytest.raises(TooltrialError, match=f"Write {placeholder('NOTES_TOKEN')} there"):
        shell(study, "true")
    edit(tmp_path / "tooltrial.toml", "home = 'home'", "pass_env = ['NOTES_TOKEN']")
    with pytest.raises(TooltrialError, match="take it out of `pass_env`"):
        shell(study, "true")


@needs_sandbox
def test_init_sees_the_host_and_sends_it_nothing_until_it_is_accepted(tmp_path, server, monkeypatch, cli):
    monkeypatch.setenv("NOTES_URL", server.url)
    monkeypatch.setenv("OTHER_TOKEN", "made-up-too")
    repo = repository(tmp_path / "repo", {"t": PYTHON, "t.py": parts.PYTHON})
    started = cli(repo, "init", "--name", "t", "--run", "bash {build}/t", "--agent", "simulated")["result"]
    assert started["next"] == "tooltrial accept service" and server.got == []
    assert cli(repo, "accept", "service")["ok"]
    lab = Lab(repo)
    assert lab.config.service == Service(hosts=[server.host], secrets=["NOTES_TOKEN"])
    with lab.bench(lab.base) as bench:
        assert data.check(lab, bench) == "`t list` reads the service through the gateway."


@pytest.mark.usefixtures("prefect_server")
def test_a_study_runs_with_the_server_stopped(tmp_path, server, monkeypatch):
    study = client(tmp_path, server)
    edit(tmp_path / "questions.yaml", "t list | head", "t add d; t list | head")
    study.classify(["list"])
    server.stop()
    monkeypatch.delenv("NOTES_TOKEN")
    result = study.baseline(repeats=1)
    assert result.answers["incomplete"] == 0 and result.labels["clean"] >= 1 and "E" not in result.labels
    assert study.attempt(1).calls[1].stdout == "a\nb\n"


def test_check_and_a_bundle_work_with_the_server_stopped(tmp_path, server, monkeypatch):
    study = client(folder := tmp_path / "study", server)
    changed = {
        "quiet": parts.PYTHON + "# A comment\n",
        "other-write": parts.PYTHON.replace('{"text": text}', '{"text": ""}'),
        "next-page": parts.PYTHON.replace(
            'ask("/notes?page=1")', 'ask("/notes?page=1") + ask("/notes?page=7")'
        ),
    }
    for name, source in changed.items():
        branch(folder, name, {"t.py": source})
    edit(folder / "questions.yaml", "t list | head", "t add d; t list | head")
    assert study.classify(["list"]).call.stdout == "a\nb\n"
    server.stop()
    monkeypatch.delenv("NOTES_TOKEN")
    assert study.classify(["add", "d"]).call.label.name == "clean"
    assert study.classify(["page", "2"]).call.label.name == "E"
    assert not study.check("quiet").faults
    checked = study.check("other-write")
    assert checked.faults and any('{"text": ""}' in change.now for change in checked.replay.changes)
    with pytest.raises(TooltrialError, match=r"cannot be judged without .*page=7.*NOTES_TOKEN is not set"):
        study.check("next-page")
    bundle = study.export("bundle", out=tmp_path / "study.zip").path
    (elsewhere := Study(tmp_path / "elsewhere")).unpack(bundle)
    assert shell(elsewhere, "t list")[0] == "a\nb\n" and holding(tmp_path, "made-up") == []
    assert Lab(elsewhere.folder).data_version == Lab(folder).data_version
