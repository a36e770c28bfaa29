"""Finding an agent's answer, and comparing it with the true one.

A comparison says `right` or `wrong` only where the rules leave no doubt. The rest is `ungraded`.
"""

from tooltrial.evaluator.answers.dates import is_other_date, misread_date
from tooltrial.evaluator.answers.message import answer_in
from tooltrial.evaluator.answers.values import compare, compare_pattern, form

__all__ = ["answer_in", "compare", "compare_pattern", "form", "is_other_date", "misread_date"]
