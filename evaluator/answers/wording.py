"""Whether the words around a true value leave it standing as the answer.

`T-235 (Printer jam)` describes its value. `20 or more` takes it back. No list holds every way to hedge, so
the words beside a value must also have a form that is known to be harmless. Any others leave it ungraded.
"""

import re

from tooltrial.model.attempt import Grade

_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_FILLER = frozenset(
    re.findall(
        r"[\w']+",
        """a an the there it its it's they this that is are was were has have had of in on at with to for
        answer total count number result exactly precisely currently overall altogether now all id
        version""",
    )
)
_UNSURE = re.compile(
    r"""\b(?:
        i|my|we|but|however|though|although|yet|if|unless|whether|either|or|may(?!\ ?[\d)]|$)|might|could\w*
      | should|would|maybe|perhaps|(?!(?:exact|precise|current|on|ju|ita|dai|week|month|year))\w{3,}ly
      | un(?!its?\b|ion|ique|ited|iver|assigned)\w{3,}|incomplete|inconclusive|\w*(?:guess|sure|certain)\w*
      | (?:estimat|assum|approx|seem|appear|believ|suspect|doubt|determin|depend)\w*
      | (?:truncat|partial|capped|limit|sampl|placeholder|tentativ|provisional|prelimin|extrapol)\w*
      | so\ far|give\ or|bound|ballpark|idea|confidence|tbd|etc|n/a
    )\b|\?|\.\.\.""",
    re.VERBOSE,
)
_QUALIFYING = re.compile(
    r"""\b(?:
        not|no|never|nor|than|least|most|more|less|fewer|over|under|above|below|about|around|circa|ca|only
      | between|before|after|since|until|per|each|plus|minus|times|also|others?|another|tied?|except|instead
      | among|first|1st|pages?|shown|visible|hidden|cut|default|min|max|minimum|maximum
      | (?:hundred|thousand|million|billion|dozen)s?|half|\w*ish
    )\b|n't|[~≈<>≤≥±^]""",
    re.VERBOSE,
)
_TROUBLE = re.compile(r"\b(?:error|fail|crash|broke|denied|refus|reject|time[d ]*out|cannot|can't|access)\w*")
"""Beside a count these tell of a call that went wrong. Beside a name they are as likely its title."""
_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|but|except|than|least|most|up to|over|under|before|or)|[<>≤≥]=?) ?$"
)
_DENIED_AFTER = re.compile(r"^(?:\+|(?: \w+)?,? or )")
_REMARK = re.compile(r" ?[(\[]| <(?=\w)| ?—| [-–] |[,;:.!] | \"")
_GAVE_UP = re.compile(
    r"^(?:unknown|unable|unsure|undetermined|n/?a|error|no idea|not? (?:sure|way))\b|^i\b.*n[o']t"
)
_LINKING = re.compile(r"\b(?:as|at|and|by|from|like|including|upward|onward|downward)s?\b")
_AFFIRMING = re.compile(
    r"\W*(?:all|across|both|counted|checked|confirmed|verified|using|via|including|excluding|it (?:is|was))\b"
)
"""How a remark opens that says what was counted, or how."""
_PARTS = re.compile(r"\d[\d,.]*(?: [^\W\d]\S*){0,2}|\band\b|`[^`]*`")
_TITLE = re.compile(r"\W*?(?:\"[^\"]*\"|[A-Z][a-z]+ [^()]*)\W*")
_LONGEST_REMARK = 12


def words(text: str) -> set[str]:
    """A text's words, each without the `s` of a plural."""
    return {word.removesuffix("s") for word in _WORD.findall(text.casefold())}


def gave_up(answer: str) -> bool:
    return bool(_GAVE_UP.search(answer.casefold()))


def split_remark(text: str) -> tuple[str, str]:
    """A text up to its first bracket, dash, colon or comma, and the rest."""
    at = found.start() if (found := _REMARK.search(text)) else len(text)
    return text[:at], text[at:]


def foreign(text: str, question: str) -> set[str]:
    """The words that are neither the question's own nor such as any sentence has."""
    return words(text) - words(question) - {word.removesuffix("s") for word in _FILLER}


def stance(before: str, after: str, question: str, *, named: bool = False, negative: bool = False) -> Grade:
    """The grade of an answer that holds the true value between these two texts.

    `named`: the value is a name or an id, which a title may follow. `negative`: it is "no" or "none",
    which a denial bears out.
    """
    beside, remark = split_remark(after)
    titled = named and bool(_TITLE.fullmatch(remark)) and not remark.startswith((".", "!"))
    before, beside, remark = before.casefold(), beside.casefold(), remark.casefold()
    if _DENIED_BEFORE.search(before) or _DENIED_AFTER.search(beside + remark):
        return "wrong"
    around = f"{before} {beside} {re.sub('<[^ <>]+@[^ <>]+>', '', remark)}"
    doubts = _UNSURE.findall(around)
    doubts += _QUALIFYING.findall(f"{before} {beside}" if titled and '"' in remark else around)
    doubts += [] if named else _TROUBLE.findall(around)
    harmless = {"no", "not", "n't", "never"} if negative else set()
    # The question's own words may be echoed, but not those that would qualify any answer.
    if any(each not in harmless and (len(each) < 4 or not words(each) <= words(question)) for each in doubts):
        return "ungraded"
    plain = (
        _plain_lead(before, question, named)
        and _plain_noun(beside, question)
        and (titled or _plain_remark(remark, question, named, negative))
    )
    return "right" if plain else "ungraded"


def _plain_lead(before: str, question: str, named: bool) -> bool:
    """The start of a sentence, a label, or the kind of thing that an id stands for."""
    if re.search(r"(?:\b(?:is|are|was|were|has|have)|[:=])\W*$", before):
        return True
    related = _LINKING.search(before.removeprefix("at ")) or re.search(r"\bof $", before)
    return len(foreign(before, question)) <= (named and not related)


def _plain_noun(beside: str, question: str) -> bool:
    """What is counted, as in `open tickets`."""
    strangers = foreign(beside, question)
    return not strangers or (len(strangers) <= 2 and not _LINKING.search(beside))


def _plain_remark(remark: str, question: str, named: bool, negative: bool) -> bool:
    """The parts of a sum, how it was checked, or what a name stands for."""
    if len(remark.split()) > _LONGEST_REMARK or re.match(r"\W*(?:and|&) ", remark):
        return False
    denial = negative and re.match(r"\W*(?:there (?:are|is) )?(?:no|none)\b", remark)
    return bool(named or denial or _AFFIRMING.match(remark) or not foreign(_PARTS.sub("", remark), question))
