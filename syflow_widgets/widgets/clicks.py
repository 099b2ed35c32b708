"""Turns what the page asks for into a command of the session."""

from collections.abc import Callable
from functools import partial

from syflow_widgets.session import commands
from syflow_widgets.session.timeline import Timeline
from syflow_widgets.widgets import edits
from syflow_widgets.widgets.payload import Payload
from syflow_widgets.widgets.stage import Stage

_COMMANDS: dict[str, Callable[..., commands.Command]] = {
    "find": commands.Find,
    "undo": commands.Undo,
    "redo": commands.Redo,
    "configure": commands.Configure,
    "add": commands.Add,
    "edit": commands.Edit,
    "remove": commands.Remove,
    "rerun": commands.Rerun,
    "refine": commands.Refine,
    "like": commands.Like,
    "dislike": commands.Dislike,
    "lock": commands.Lock,
    "unlock": commands.Unlock,
    "drop": commands.Drop,
    "restore": commands.Restore,
    "combine": edits.Combine,
}
_REVISIONS: dict[str, Callable[..., edits.Revised]] = {
    "move": edits.move_bound,
    "toggleLevel": edits.toggle_level,
    "toggleMissing": edits.toggle_missing,
    "clear": edits.clear,
}


def command_for(click: Payload, timeline: Timeline, stage: Stage) -> commands.Command:
    """Apart from its `name` and its rule's `label`, a click's keys are the command's own."""
    arguments = dict(click)
    name = arguments.pop("name")
    which = [arguments.pop("label")] if "label" in arguments else []
    if name == "travel":
        return commands.Travel(arguments["to"] - timeline.position)
    if name in _REVISIONS:
        view = stage.feature(stage.table.position(arguments.pop("feature")))
        revise = partial(_REVISIONS[name], view, **arguments)
        return edits.Adjust(click["label"], view.feature.name, revise)
    return _COMMANDS[name](*which, **arguments)
