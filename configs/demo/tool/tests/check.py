"""desk's own tests. Usage: python tests/check.py"""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

DESK = Path(__file__).resolve().parent.parent / "desk"
TICKETS = """\
id	type	status	priority	team	tag	customer	opened	title
T-1	bug	open	low	apps	login	Elm Dental	2025-01-02	Cannot sign in
T-2	request	open	high	billing	refund	Oak Legal	2025-02-03	Charged twice
"""

with tempfile.TemporaryDirectory() as folder:

    def desk(*args, stream="stdout"):
        command = [sys.executable, "-I", "-S", "-B", DESK, *args]
        return getattr(
            subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True), stream
        )

    Path(folder, "tickets.tsv").write_text(TICKETS)
    assert desk("count") == "2\n"
    assert "T-2" in desk("list", "--where", "team=billing")
    desk("close", "T-1")
    assert desk("count", "--where", "status=open") == "1\n"

    for path in sorted(Path(__file__).parent.glob("test_*.py")):
        Path(folder, "tickets.tsv").write_text(TICKETS)
        runpy.run_path(str(path), {"desk": desk, "TICKETS": TICKETS, "FILE": Path(folder, "tickets.tsv")})
