"""How many of a file's labelled calls get an accepted label from `classify`.

    uv run python benchmarks/labelled.py STUDY CALLS.jsonl

Each line holds `argv`, `accept` and perhaps `question`. It exits with 1 if a clean call is blamed, or if
fewer than 94% are accepted.
"""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tooltrial import Study


def main(folder: str, path: str) -> bool:
    study = Study(folder)
    known = [json.loads(line) for line in Path(path).read_text().splitlines() if line.strip()]
    with ThreadPoolExecutor(2) as pool:
        found = list(
            pool.map(lambda each: study.classify(each["argv"], question=each.get("question")), known)
        )
    missed = [(each, got) for each, got in zip(known, found, strict=True) if got.label not in each["accept"]]
    for each, got in missed:
        print(
            f"{shlex.join(each['argv'])}\n  is {' or '.join(each['accept'])}, not {got.label}: {got.evidence}"
        )
    blamed = sum(each["accept"] == ["clean"] for each, _ in missed)
    probes = sum(len(got.probes) for got in found)
    print(
        f"{len(known) - len(missed)} of {len(known)} accepted, {blamed} clean calls blamed, {probes} probes"
    )
    return not blamed and len(missed) <= 0.06 * len(known)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
