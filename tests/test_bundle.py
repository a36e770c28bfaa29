import shutil
import zipfile

import pytest
from studies import branch, study_of

from tooltrial import Study, TooltrialError
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.reading import bundle
from tooltrial.system import snapshots


def test_a_bundle_replicates_in_an_empty_folder(demo, cli, tmp_path):
    original = demo.compare("fix", "c-truncated", method="forks")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    bundle.write(Lab(demo.folder), elsewhere / "study.zip")
    shutil.rmtree(demo.folder)
    result = cli(elsewhere, "replicate", str(original.id), "--bundle", "study.zip")["result"]
    assert (result["commit"], result["method"], result["verdict"]) == (original.commit, "forks", "confirmed")
    assert result["agrees"] and result["attempts_spent"] >= 10
    assert Study(elsewhere).status().baseline.attempts == 28


def test_a_study_inside_its_repository_stays_out_of_the_export(tmp_path, prefect_server):
    files = {"data/n": "3", ".env": "TOKEN=secret"}
    study = study_of(tmp_path / "a", tool="read_only = ['*']\nreads = ['data', '.env']", files=files)
    study.baseline()
    branch(study.folder, "note", {"NOTE": "x"})
    study.compare("note", "A")
    path = bundle.write(Lab(study.folder), tmp_path / "b.zip")
    names = set(zipfile.ZipFile(path).namelist())
    assert "study/data/n" in names and "study/.env" not in names
    (copy := Study(tmp_path / "b")).unpack(path)
    lab = Lab(copy.folder)
    assert "questions.yaml" not in snapshots.files(lab.export(lab.base).archive)
    assert copy.status().experiments == study.status().experiments


def test_an_agent_that_is_a_script_in_the_study_travels_with_it(tmp_path, prefect_server):
    files = {"agent.py": "import os\nprint('ANSWER:', os.popen('t count').read())"}
    agent, rest = "kind = 'command'\ncommand = '{python} {study}/agent.py'", "[run]\nallow_unsandboxed = true"
    study = study_of(tmp_path / "my étude", agent=agent, rest=rest, files=files)
    assert study.baseline(repeats=1, max_attempts=1).answers["right"] == 1
    (copy := Study(tmp_path / "b")).unpack(bundle.write(Lab(study.folder), tmp_path / "b.zip"))
    assert "study/agent.py" in zipfile.ZipFile(tmp_path / "b.zip").namelist()
    again = copy.baseline(repeats=2, max_attempts=2)
    assert (again.answers["right"], again.attempts_spent) == (2, 1)


def test_what_is_no_bundle_is_refused(tmp_path):
    (tmp_path / "x.zip").write_text("no")
    with pytest.raises(TooltrialError, match="x.zip is not a bundle"):
        Study(tmp_path / "new").unpack(tmp_path / "x.zip")
    assert not (tmp_path / "new").exists()
