"""The user docs of each release, which say what must keep working."""

import re
import zipfile
from pathlib import Path

PAGES = {
    f"{archive.stem}/{page.name}": page.read_text()
    for archive in sorted(Path(__file__).with_name("formats").glob("docs/*.zip"))
    for page in zipfile.Path(archive, "docs/").iterdir()
}


def pages(name):
    return [text for path, text in PAGES.items() if path.endswith(f"/{name}")]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page)
