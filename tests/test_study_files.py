import pytest

from tooltrial import TooltrialError
from tooltrial.system.bank import load_bank
from tooltrial.system.config import load_config

CONFIG = "[tool]\nname = 't'\nrun = '{build}/t'\n[agent]\nkind = 'simulated'\n"


def bank(tmp_path, content):
    (path := tmp_path / "questions.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return load_bank(path)


@pytest.mark.parametrize("typed", ["no", "010", "1,153", "1.10", "2025-06-01", "1e3", "12:30"])
def test_an_answer_stays_as_typed(tmp_path, typed):
    assert bank(tmp_path, f"- id: 1\n  question: q\n  expect: {typed}\n")[0].expect == typed


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = "- id: a\n  question: Café?\n  sealed: yes\n  expect: {pattern: a+}\n"
    (question,) = bank(tmp_path, text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (question.question, question.sealed, question.pattern) == ("Café?", True, "a+")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- id: a\n  question: q\n  expct: 1\n", "line 3, `expct`: unknown key; did you mean `expect`"),
        ("- id: a\n  question: q\n  expect: 1\n  expect: 2\n", "line 4: the key `expect` is repeated"),
        ("- {id: a, question: q}\n- {id: a, question: r}\n", "line 2: the id 'a' is also at line 1"),
        ("- id: a\n", "line 1, `question`: this key is missing"),
        ("- id: a\n  question: q\n  expect:\n", "`expect` is empty"),
        ("- id: a\n  question: q: r\n", "line 2: mapping values"),
        ("- id: a\n  question: Café\n".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("- id: a\n  question:\xa0q\n  expect: 1\n", r"at '  question:\xa0q'"),
        ("- id: a\n  question: 'q\n  expect: 1\n", "line 2: found unexpected end"),
        ("```yaml\n- id: a\n", "at '```yaml'"),
        ("- id: open bugs\n  question: q\n", "`id`: give letters, digits and hyphens"),
        ("id: a", "must be a list of questions"),
        ("- &a {id: a, notes: *a}\n", "past the limit"),
        ("[" * 20 + "]" * 20, "nests deeper"),
        ("#" * (5 << 20), "larger than 4 MiB"),
    ],
    ids=range(15),
)
def test_a_bad_bank_names_its_fault(tmp_path, content, message):
    with pytest.raises(TooltrialError, match="questions.yaml") as error:
        bank(tmp_path, content)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CONFIG + "[run]\nrepeat = 2", "`run.repeat`: unknown key; did you mean `repeats`"),
        (CONFIG + "[run]\nrepeats = 0", "`run.repeats`: Input should be greater than 0"),
        (CONFIG + "x = ", "is not valid TOML"),
        (CONFIG.replace("name = ", "name =\xa0"), r"name =\xa0't'"),
        (CONFIG.replace("'t'", "'my tool'"), "`tool.name`: give the one word that starts the tool"),
        (CONFIG.replace("{build}/", ""), "every branch would run the same program"),
        ("[agent]\nkind = 'simulated'", "`tool`: this key is missing"),
    ],
    ids=range(7),
)
def test_a_bad_config_names_its_key(tmp_path, content, message):
    (tmp_path / "tooltrial.toml").write_text(content)
    with pytest.raises(TooltrialError, match="tooltrial.toml") as error:
        load_config(tmp_path)
    assert message in str(error.value)
