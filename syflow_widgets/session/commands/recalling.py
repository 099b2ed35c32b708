"""The command that brings back an earlier session, as far as it suits the present table."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from syflow_widgets.questions import Goal, searching
from syflow_widgets.rules import Condition, Rule
from syflow_widgets.session.commands.asking import asked_anew, fitted_to
from syflow_widgets.session.searches import Context
from syflow_widgets.session.state import State
from syflow_widgets.session.storage.loading import SavedSession
from syflow_widgets.session.storage.schema import Document, SavedClaim, SavedEntry


@dataclass(frozen=True)
class Recall:
    """Replace the rules, locks and drops with those of an earlier session.

    Attributes:
        session: The earlier session, as the text of its file.
        undone: A later step of it that had been undone. The runner puts it where Redo finds it.
        options: The names of the options that come back too. The others stay the present cell's.
        question: Likewise, the names of the question's arguments that come back.
    """

    session: str
    undone: str | None = None
    options: Sequence[str] = ()
    question: Sequence[str] = ()

    def apply(self, state: State, context: Context) -> Iterator[State]:
        saved = SavedSession(self.session, "The earlier session", state.table.as_read.as_passed)
        asked = {name: x for name, x in saved.question.items() if name in self.question}
        new = asked_anew(state, asked) if asked else state
        options = replace(state.options, **{x: getattr(saved.options, x) for x in self.options})
        new = replace(new, options=fitted_to(new, options))
        saved.document, losses = _usable_part(saved.document, new)
        recalled = saved.restored_on(new.spec, new.evaluator, new.options)
        context.labels_used = max(context.labels_used, saved.document.labels_used)
        yield replace(recalled.steer(), shortfall=" ".join(losses) or None)


def _usable_part(document: Document, state: State) -> tuple[Document, list[str]]:
    """Remove what the state's table or question cannot use, and say what each rule has lost."""

    def is_usable(saved: SavedClaim) -> bool:
        rule, within, goal = saved.restored()
        conditions = (*rule.conditions, *within.conditions)
        return _suits(goal, state) and all(_fits(each, state) for each in conditions)

    entries, losses = [], []
    for saved in document.rules:
        entry = saved.restored()
        if not _suits(entry.goal, state):
            entry = replace(entry, goal=state.options.goal)
        lost = [each for each in entry.rule.conditions if not _fits(each, state)]
        rule = Rule(each for each in entry.rule.conditions if each not in lost)
        if not lost:
            entries.append(SavedEntry.of(entry, saved.size))
        elif rule.conditions:
            kept: set[Hashable] = {*map(str, rule.subjects)}
            locked = {x: side for x, side in entry.locked.items() if x in kept}
            note = f"Rule {entry.label} came back without {Rule(lost)}, which this run cannot use."
            entry = replace(entry, rule=rule, origin="written", locked=locked, note=note)
            entries.append(SavedEntry.of(entry, state.evaluator.extent([rule])[0]))
            losses.append(note)
        else:
            losses.append(
                f"Rule {entry.label} is left out, since this run cannot use {entry.rule}."
            )
    tested = [*filter(is_usable, document.tested)]
    usable = structs.replace(
        document,
        rules=entries,
        disliked=[
            x for x in document.disliked if all(_fits(y, state) for y in x.restored().conditions)
        ],
        tested=tested,
        untraced=document.untraced + len(document.tested) - len(tested),
        confirmations=[x for x in document.confirmations if is_usable(x.claim)],
        spent=[(rows, [x for x in given if is_usable(x.claim)]) for rows, given in document.spent],
    )
    return usable, losses


def _fits(condition: Condition, state: State) -> bool:
    """Return whether the table has the condition's feature, with values of a kind that it takes."""
    try:
        state.mask(Rule([replace(condition, feature=state.table.feature(condition.feature).name)]))
    except (KeyError, TypeError, ValueError):
        return False
    return True


def _suits(goal: Goal, state: State) -> bool:
    try:
        searching.check_goal(state.question, goal)
    except (KeyError, ValueError):
        return False
    return True
