import random
import shlex
import subprocess

import pytest

from tooltrial.transcripts.shell import TooComplex, invocations


@pytest.mark.parametrize(
    "script",
    [
        "t a 'b c'",
        't "a" b\\ c 2>&1',
        "t a \\\n  $'b\\x20c'  # t no",
        "A=1 B='x y' /usr/local/bin/t a b' 'c",
        "cd /repo && export A=1; ./t a 'b c'",
        "cd x && t a 2>&1 'b c'",
        "# look\nset -e\nt a 'b c';\n",
        "(cd x; t a 'b c')",
        "env -u X A=1 timeout -s KILL 5s t a 'b c'",
        "sudo -u t nice -n 5 t a 'b c'",
        "time uv run --with t t a 'b c'",
        "npx -y t@1.2 a 'b c'",
        "python3 -m t a 'b c'",
        '/bin/bash -lc \'sh -c "t a \\"b c\\""\'',
        "bash -o pipefail -c \"t a 'b c'\"",
        "eval \"t a 'b c'\"",
        "echo x | t a 'b c'",
        "t a 'b c' <<EOF\nt no\nEOF",
        "t a 'b c' < file",
    ],
)
def test_a_call_that_stands_alone_owns_the_output(script):
    [found] = invocations(script, "t")
    assert (found.argv, found.doubt, found.stdout_away) == (("a", "b c"), None, False)


@pytest.mark.parametrize(
    "script",
    [
        "t a | wc -l",
        "t a 2>&1 | head -5",
        "cat f | t a",
        "t a; echo done",
        "ls && t a",
        "t a && cd x",
        "t a || true",
        "cd x || t a",
        "X=$(ls); t a",
        "t a &",
        "! t a",
        "for x in 1 2; do t a; done",
        "if t a; then :; fi",
        "f() { t a; }; f",
        'echo "$(t a)"',
        "x=`t a`",
        "diff <(t a) f",
        "ls | xargs -n 1 t a",
        "find . -exec t a \\;",
        "bash -c 't a' | sort",
        "bash -c 't a; ls'",
        "t a <<EOF | wc\nx\nEOF",
        "t a <<EOF && ls\nx\nEOF",
        "cat <<EOF\n$(t a)\nEOF",
        "t a; fi (",
    ],
)
def test_output_that_may_be_anothers_is_doubted(script):
    [found] = invocations(script, "t")
    assert found.argv == ("a",)
    assert found.doubt


@pytest.mark.parametrize(
    "script",
    [
        "echo t a",
        "which t",
        "command -v t",
        "grep 't a' f",
        "# t a",
        "cat <<'E'\nt a\nE",
        "tt a",
        "t/x a",
        "t=1",
    ],
)
def test_a_mention_is_no_call(script):
    assert invocations(script, "t") == []


def test_calls_come_in_the_order_they_run():
    found = invocations('t a "$(t b)" && t c | t d', "t")
    assert [each.argv for each in found] == [("b",), ("a", "$(t b)"), ("c",), ("d",)]
    assert all(each.doubt for each in found)


def test_only_an_unquoted_expansion_may_hide_arguments():
    assert not invocations('t --repo "$R"', "t")[0].doubt
    assert invocations("t list $OPTIONS", "t")[0].doubt


@pytest.mark.parametrize(
    ("redirects", "stdout", "stderr"),
    [
        ("> f", True, False),
        ("2>/dev/null", False, True),
        (">f 2>&1", True, True),
        ("2>&1 >>f", True, False),
        ("&>f", True, True),
        (">&2", False, False),
        ("<<E >f\nx\nE", True, False),
    ],
)
def test_redirects(redirects, stdout, stderr):
    [found] = invocations(f"cd x && t a {redirects}", "t")
    assert (found.stdout_away, found.stderr_away) == (stdout, stderr)


def test_arguments_are_read_as_bash_reads_them():
    rng = random.Random(1)
    quotings = [
        shlex.quote,
        lambda word: '"' + "".join("\\" + c if c in '$`"\\' else c for c in word) + '"',
        lambda word: (
            "".join(c if c.isalnum() else "\\" + c for c in word) if word and "\n" not in word else "''"
        ),
    ]
    words = ["".join(rng.choices("ab1 é'\"\\$|;#=-*{(>\n", k=rng.randrange(6))) for _ in range(900)]
    scripts = ["t " + " ".join(rng.choice(quotings)(word) for word in words[at::300]) for at in range(300)]
    program = "t() { printf '%s\\0' \"$@\"; printf '\\1'; }\n" + "\n".join(scripts)
    real = subprocess.run(["bash", "-c", program], capture_output=True, text=True, check=True).stdout
    for script, argv in zip(scripts, real.split("\1")[:-1], strict=True):
        assert [each.argv for each in invocations(script, "t")] == [tuple(argv.split("\0")[:-1])], script


def test_limits():
    with pytest.raises(TooComplex, match="262,144 characters"):
        invocations("t " + "a" * 300_000, "t")
    with pytest.raises(TooComplex, match="8 shells"):
        invocations("eval " * 9 + "t", "t")
    assert len(invocations("t && " * 5000 + "( " * 3000 + "t" + " )" * 3000, "t")) == 5001
