"""Arm E on traps: a scripted proposer submits commits, and real git, builds and tests judge them."""

import re
import signal

import pytest
from faults import Runner, kill, until
from proposers import prompts, proposing
from studies import git, study_of

from tooltrial.experiments.proposing.fixing import batches
from tooltrial.model.errors import Stopped
from tooltrial.model.trap import Trap
from tooltrial.standins.scripted_model import Reply

TOOL = """case "$1 $2" in
  "list --all") cat notes;;

  "list ") head -2 notes;;

  "drop "*) sed -i "/^$2$/d" notes;;

  "first "*) head -1 notes;;
  *help*) printf 'usage: t COMMAND\\n';;
  *) echo "no such command" >&2; exit 3;;
esac
"""
TESTS = """cd "$(mktemp -d)" && printf 'x\\ny\\nz\\n' >notes && t="bash $OLDPWD/t"
test "$($t first)" = x || exit 1
"""
BANK = "- {id: q, question: How many notes in all?, expect: 3, trap: cut, starts: [t list | wc -l]}\n"


def trap(id_, harm, call, witness, test):
    fields = {"id": id_, "harm": harm, "call": call, "witness": witness, "test": test, "label": "c-misread"}
    fields |= {"why": f"The fault of {id_}.", "question": f"The question of {id_}?"}
    return "[[labels.trap]]\n" + "".join(f"{key} = '''{value}'''\n" for key, value in fields.items())


TRAPS = [
    trap("cut", "result", "t list", "t list --all", "grep -q c"),
    trap("dot", "data", "t drop .", "t drop '[.]'", "test $(wc -l < notes) = 3"),
    trap("top", "detour", "t first", "t list --all", "grep -q b"),
]
SHOW_ALL = "sed -i 's/head -2/cat/' t"
LITERAL = """sed -i 's|sed -i "/^$2$/d" notes|grep -vxF -- "$2" notes >new; mv new notes|' t"""
TEST_CUT = """echo 'test "$($t list | wc -l)" = 3 || exit 1' >>tests/run"""
TEST_DOT = """echo '$t drop . && test "$(wc -l <notes)" = 3 || exit 1' >>tests/run"""


def submit(ids, *edits):
    logged = f"echo '- Mend {ids}' >>CHANGES.md"
    return Reply(command="\n".join([*edits, logged, f"submit {ids} <<'END'\nMend {ids}\n\nIt misled.\nEND"]))


def notes(folder):
    tool = "fixture = 'data'\ntest = 'bash tests/run'"
    files = {"data/notes": "a\nb\nc\n", "tests/run": TESTS, "CHANGES.md": "# Changes\n"}
    rest = "[run]\nallow_unsandboxed = true\n[investigator]\nenabled = false\n" + "".join(TRAPS)
    study = study_of(folder, TOOL, BANK, tool, rest=rest, files=files)
    git(folder, "config", "user.name", "A Maintainer")
    git(folder, "config", "user.email", "maintainer@example.com")
    return study


def proposer(*replies):
    """Gives these in turn, whatever the conversation. Any other role finds nothing."""
    left = list(replies)
    return lambda request: left.pop(0) if "<traps>" in request.text else '{"commands": []} {"changes": []}'


def test_only_a_commit_that_is_proven_becomes_a_fix(tmp_path, prefect_server):
    study, again = notes(tmp_path), "git reset -q --hard"
    refused = {
        "The test of cut fails": submit("cut", TEST_CUT),
        "adds no test": submit("cut", again, SHOW_ALL),
        "only add tests": submit("cut", again, SHOW_ALL, "sed -i 2d tests/run"),
        "It fails the tests": submit("cut", again, SHOW_ALL, TEST_CUT, "sed -i 's/head -1/tail -1/' t"),
        "name some of: dot cut top": submit("other", again, SHOW_ALL, TEST_CUT),
    }
    script = proposer(
        Reply(command="rerun cut"),
        *refused.values(),
        submit("cut", again, SHOW_ALL, TEST_CUT),
        submit("dot", LITERAL, TEST_DOT, "sed -i 's/head -2/head -n 2/' t"),
        submit("dot", again, LITERAL, TEST_DOT),
        "PINNED top: tests/run wants one line.",
    )
    with proposing(study, script, price="price = {input = 0, output = 0}") as server:
        result = study.run_arms("E")
        asked = [request for request in server.requests if "<traps>" in request.text]
        paid = len(server.requests)
        assert not study.run_arms("E").fixes and len(server.requests) == paid
    seen, *answers, accepted, conflict, _ = asked[-1].results
    assert seen.split("\n")[:4] == ["a", "b", "[exit code 0]", "[its test fails]"]
    for why, answer in zip(refused, answers, strict=True):
        assert answer.startswith("REFUSED.") and why in answer
    assert accepted.startswith("ACCEPTED.") and "It conflicts" in conflict
    assert (
        re.findall("^## (.*)", asked[0].text, re.M) == ["dot", "cut", "top"] and "# Changes" in asked[0].text
    )

    assert [(fix.branch, fix.title) for fix in result.fixes] == [
        ("tooltrial/E/dot", "Mend dot"),
        ("tooltrial/E/cut", "Mend cut"),
    ]
    assert [(each.trap, each.outcome) for each in result.unfixed] == [("top", "pinned")]
    assert result.attempts_spent == 0 and "-b" in result.fixes[0].traps[0].was  # the lines that it removed
    log = git(tmp_path, "log", "--format=%an|%ce|%B", "--name-only", "main..tooltrial/E/dot")
    assert log.startswith("A Maintainer|maintainer@example.com|Mend dot\n\nIt misled.\n")
    assert log.split()[-3:] == ["CHANGES.md", "t", "tests/run"]


def test_an_accepted_commit_outlives_an_interruption_and_a_merged_fix_is_not_made_again(
    tmp_path, prefect_server
):
    study = notes(tmp_path)
    left = "NO-FAULT dot: It takes a pattern.\nNO-FAULT top: It is right."
    script = proposer(submit("cut", SHOW_ALL, TEST_CUT), Reply(error="quota"), left, left)
    with proposing(study, script, price="price = {input = 0, output = 0}") as server:
        with pytest.raises(Stopped, match="tooltrial resume"):
            study.run_arms("E")
        (fix,) = study.resume().fixes
        git(tmp_path, "merge", fix.branch)
        after = study.run_arms("E")
    _, *later = (request for request in prompts(server) if "<traps>" in request.text)
    assert [re.findall("^## (.*)", each.text, re.M) for each in later] == [["dot", "top"]] * 2
    assert [each.trap for each in after.unfixed] == ["dot", "top"]


def test_sigterm_stops_the_proposers(tmp_path, prefect_server):
    study = notes(tmp_path / "study")
    with proposing(
        study, lambda _: Reply(command="sleep 1"), price="price = {input = 0, output = 0}"
    ) as model:
        process = Runner(study.folder, tmp_path / "tmp").start("arm", "run", "E")
        until(lambda: model.requests)
        kill(process, signal.SIGTERM)
    assert process.returncode == 130 and len(model.requests) < 10


def test_traps_of_one_command_share_a_conversation_and_the_worst_come_first():
    calls = ["t new 1", *(f"cd x && t list {n}" for n in range(7)), "t new 2", "t find x"]
    traps = [
        Trap(id=f"n{n}", label="A", why="", question="", call=c, witness="", test="")
        for n, c in enumerate(calls)
    ]
    found = [[trap.id[1:] for trap in batch] for batch in batches(traps, ["t"])]
    assert found == [list("0879"), list("123456")]
