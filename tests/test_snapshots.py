import os

from tooltrial.system import snapshots


def test_a_folder_of_many_files_packs_the_same_whenever_it_was_written(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name / "sub").mkdir(parents=True)
        for number in range(300):
            (tmp_path / name / "sub" / str(number)).write_text(str(number))
    os.utime(tmp_path / "a/sub/7", (0, 0))
    packed = snapshots.pack(tmp_path / "a")
    assert packed == snapshots.pack(tmp_path / "b")
    assert snapshots.files(packed)["sub/299"] == b"299"
