"""Dates as a spreadsheet saves them, which a true answer cannot be trusted to mean."""

import re
from datetime import date, timedelta


def numbered_day(text: str) -> date | None:
    """The day that a spreadsheet saves as this number, if it is one from 1982 to 2064."""
    return date(1899, 12, 30) + timedelta(int(text)) if re.fullmatch(r"[345][0-9]{4}", text) else None


def is_unclear_date(text: str) -> bool:
    """Its day and month could be swapped, as in `03/06/2025`, or its year is cut, as in `28/06/25`."""
    if not (parts := re.fullmatch(r"(\d\d?)/(\d\d?)/(\d\d)|(\d\d?)[/.-](\d\d?)[/.-]\d{4}", text)):
        return False
    return bool(parts[3]) or (int(parts[4]) != int(parts[5]) and max(int(parts[4]), int(parts[5])) <= 12)
