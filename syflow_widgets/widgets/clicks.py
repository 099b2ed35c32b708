"""Turns what the page asks for into a command of the session."""

from collections.abc import Callable
from functools import partial
from typing import Any

from syflow_widgets.session import commands
from syflow_widgets.widgets import edits, messages
from syflow_widgets.widgets.context import ViewContext
from syflow_widgets.widgets.wording import read_number


def _configure(changes: dict[str, Any]) -> commands.Configure:
    """Text that is no number goes on as it is, so that the refusal can quote it."""
    for name in _TYPED_OPTIONS:
        if isinstance(text := changes.get(name), str):
            number = read_number(text.removesuffix("%"))
            if number is not None:
                changes = {**changes, name: number / 100 if text.endswith("%") else number}
    return commands.Configure(changes)


_TYPED_OPTIONS = ("min_size", "max_conditions", "max_levels")
_COMMANDS: dict[str, Callable[..., commands.Command]] = {
    "find": commands.Find,
    "undo": commands.Undo,
    "redo": commands.Redo,
    "travel": lambda to: commands.GoTo(to),
    "configure": _configure,
    "recall": commands.Recall,
    "add": partial(commands.Add, may_repeat=False),
    "combine": commands.Combine,
    "edit": commands.Edit,
    "remove": commands.Remove,
    "rerun": commands.Rerun,
    "refine": commands.Refine,
    "like": commands.Like,
    "dislike": commands.Dislike,
    "lock": commands.Lock,
    "unlock": commands.Unlock,
    "drop": commands.Drop,
    "adjust": commands.Adjust,
    "restore": commands.Restore,
}
_REVISIONS: dict[str, Callable[..., edits.Revised]] = {
    "move": edits.move_bound,
    "toggleLevel": edits.toggle_level,
    "toggleMissing": edits.toggle_missing,
    "clear": edits.clear,
}


def command_for(click: messages.Command, context: ViewContext) -> commands.Command:
    """Apart from its `name` and its rule's `label`, a click's keys are the command's own."""
    arguments: dict[str, Any] = dict(click)
    name = arguments.pop("name")
    which = [arguments.pop("label")] if "label" in arguments else []
    if name in _REVISIONS:
        view = context.feature(context.table.position(arguments.pop("feature")))
        revise = partial(_REVISIONS[name], view, **arguments)
        return commands.EditCondition(which[0], view.feature.name, revise)
    return _COMMANDS[name](*which, **arguments)
