"""Checks a rule while it is typed, and offers completions."""

import re
from collections.abc import Hashable, Iterable

from syflow_widgets.rules import RuleSyntaxError, has_literal, is_term
from syflow_widgets.rules.literals import value_text
from syflow_widgets.rules.parts import LINK, subject_text
from syflow_widgets.session.commands.editing import written_rule
from syflow_widgets.session.runner import message_of
from syflow_widgets.session.state import State
from syflow_widgets.table.terms import TermFeature
from syflow_widgets.widgets.messages import Check, Mistake, Term

MOST_COMPLETIONS, MOST_MATCHES = 8, 20

# This is looser than the parser's tokens, since half-typed text can have unclosed quotes.
_PIECE = re.compile(r"""`(?:[^`]|``)*`?|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[\w.]+|[<>=!]=|\S""")
_WORD_START = re.compile(r"""[\w`"']""")
_BEFORE_A_NAME = {"", "and", "or", "not", "&", "|", "~", "("}
_BEFORE_A_LEVEL = {"==", "!=", "≠", "[", ","}
_ORDER_SIGNS = {"<", "<=", ">", ">=", "≤", "≥"}


def check(text: str, caret: int, state: State) -> Check:
    size, share, problem = None, None, None
    try:
        mask = state.mask(written_rule(text, state))
        size, share = int(mask.sum()), state.table.target.share_of(mask)
    except RuleSyntaxError as error:
        problem = Mistake(text=error.problem, position=error.position)
    except (ValueError, TypeError, KeyError) as error:
        problem = Mistake(text=message_of(error), position=None)
    choices, start, end = _completions(text, caret, state)
    return {
        "size": size,
        "share": share,
        "problem": problem,
        "completions": choices,
        "start": start,
        "end": end,
    }


def matching_terms(state: State, column: str, typed: str) -> list[Term]:
    """Return a column's words or tags that contain a text: the nearest, then the commonest."""
    table, typed = state.table, typed.strip().casefold()
    usable = {*table.searched(state.dropped)}
    own = (table.features[j] for j in table.positions_within(column) if j in usable)
    terms: list[Term] = [
        {
            "text": "a link" if x.name.term == LINK else str(x.name.term),
            "feature": str(x.name),
            "rows": len(x.rows),
        }
        for x in own
        if isinstance(x, TermFeature)
    ]

    def distance(term: Term) -> tuple[bool, bool]:
        text = term["text"].casefold()
        return text != typed, not text.startswith(typed)

    return sorted((x for x in terms if typed in x["text"].casefold()), key=distance)[:MOST_MATCHES]


def _completions(text: str, caret: int, state: State) -> tuple[list[str], int, int]:
    """Return the completions of the word at the caret, and the span that they replace."""
    pieces = [piece for piece in _PIECE.finditer(text) if piece.start() < caret]
    start = end = caret
    if pieces and pieces[-1].end() >= caret and _WORD_START.match(pieces[-1][0]):
        start, end = pieces.pop().span()
    typed = text[start:caret]
    choices = _ranked(_choices([piece[0] for piece in pieces], state), typed.strip("`\"'"))
    return [] if text[start:end] in choices else choices, start, end


def _choices(before: list[str], state: State) -> Iterable[str]:
    table = state.table
    barred = {j for name in state.dropped for j in table.positions_within(name)}
    usable = (x for j, x in enumerate(table.features) if j not in barred and not is_term(x.name))
    features = {subject_text(each.name): each for each in usable}
    second_last, last = ["", "", *before][-2:]
    subject = next((features[piece] for piece in reversed(before) if piece in features), None)
    if last in _BEFORE_A_LEVEL:
        levels: Iterable[Hashable] = getattr(subject, "levels", ())
        return (value_text(level if has_literal(level) else str(level)) for level in levels)
    follows_a_lower_bound = last in _ORDER_SIGNS and second_last not in features
    follows_a_subject = last == "not" and second_last in features
    takes_a_name = (last.lower() in _BEFORE_A_NAME and not follows_a_subject) or (
        follows_a_lower_bound
    )
    return features if takes_a_name else ()


def _ranked(choices: Iterable[str], typed: str) -> list[str]:
    """Return the choices that contain the typed text, by the earliest match, and parts last."""
    places = {choice: choice.strip('`"').casefold().find(typed.casefold()) for choice in choices}
    matches = [choice for choice, place in places.items() if place >= 0]
    return sorted(matches, key=lambda x: (".dt." in x, places[x]))[:MOST_COMPLETIONS]
