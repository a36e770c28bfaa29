"""Run a copy of botmap, unchanged, on the data that BOTMAP_DATA names.

Usage: BOTMAP_DATA=FOLDER python run.py COPY count -t place --in Malta

botmap has two ways out to the network, a STAC catalog over HTTPS and an S3 bucket. Both are pointed
at a folder written by make_data.py before botmap is imported. BOTMAP_DATA=live leaves them alone.
"""

import os
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlparse

import pyarrow.fs


def go_offline(data: Path) -> None:
    urllib.request.urlopen = lambda url, **_: (data / urlparse(url).path.lstrip("/")).open("rb")
    pyarrow.fs.S3FileSystem = lambda **_: pyarrow.fs.SubTreeFileSystem(
        str(data), pyarrow.fs.LocalFileSystem()
    )


if __name__ == "__main__":
    if os.environ["BOTMAP_DATA"] != "live":
        go_offline(Path(os.environ["BOTMAP_DATA"]).resolve())
    sys.path.insert(0, sys.argv.pop(1))
    from botmap.cli import cli

    cli(prog_name="botmap")
