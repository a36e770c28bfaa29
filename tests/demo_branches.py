"""Good and harmful changes to the demo's `desk`, each as its start and its replacements."""

from studies import edit, git

READING = "desk/reading.py"
NOTE = (READING, "import FIELDS, fail\n", "import FIELDS, fail, note\n")
CUT = "    return rows[:limit]\n"
TRUE_NOTICE = 'note(f"showing {limit} of {len(rows)} rows. Use --limit {len(rows)} to see them all.")'


def before(path, anchor, *lines):
    indent = anchor[: len(anchor) - len(anchor.lstrip())]
    return path, anchor, "".join(f"{indent}{line}\n" for line in lines) + anchor


BRANCHES = {
    "limit1000": ("main", (READING, "= 20\n", "= 1000\n")),
    "refuse-ambiguous": (
        "main",
        before(
            "desk/store.py",
            "    for known in sorted(",
            'names = sorted({ticket["customer"] for ticket in tickets})',
            "hits = [known for known in names if known.lower().startswith(name.lower())]",
            "if len(hits) > 1 and name not in hits:",
            """    options = ", ".join(f"--customer '{hit}'" for hit in hits)""",
            '    fail(f"{name!r} is ambiguous. Use one of: {options}")',
        ),
    ),
    "loses-data": (
        "fix",
        before("desk/store.py", "            print(*row, sep", "row = [*row][:-1] + [[*row][-1][:10]]"),
    ),
    "breaks-assign": (
        "fix",
        ("desk/writing.py", '["team"] = team\n    store.save(tickets)\n', '["team"] = team\n'),
    ),
    "wrong-total": (
        "main",
        NOTE,
        before(
            READING, CUT, "if len(rows) > limit:", "    " + TRUE_NOTICE.replace("(rows)", "(store.load())")
        ),
    ),
    "boilerplate": (
        "main",
        NOTE,
        before(
            READING,
            CUT,
            "if len(rows) > limit:",
            '    note("Tip: you can narrow results with filters. Run `desk values --help` to learn more.")',
        ),
    ),
    "slow": (
        "fix",
        before("desk/reading.py", "    limit = int(", 'if "--json" in options: __import__("time").sleep(1)'),
    ),
    "limit-and-more": (
        "limit1000",
        (READING, "emit(store.load(), options)", "emit(store.load()[1:], options)"),
    ),
    "honours-since": ("main", (READING, '    options.pop("--since", None)\n', "")),
    "closes-one": ("main", ("desk/writing.py", 'ticket["title"] == title', 'ticket["id"] == ticket_id')),
}


def make(repo, name, branches=BRANCHES):
    """Commit a branch, and any that it starts from."""
    if git(repo, "branch", "--list", name):
        return name
    start, *replacements = branches[name]
    make(repo, start, branches)
    git(repo, "checkout", "-qb", name, start)
    for path, old, new in replacements:
        edit(repo / path, old, new)
    git(repo, "commit", "-qam", name)
    git(repo, "checkout", "-q", "main")
    return name
