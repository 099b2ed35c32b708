"""How each question's results are put in words, figures and plots. Each has one file."""

from typing import Any

from syflow_widgets.session.presenters.compare import ArmsPresenter
from syflow_widgets.session.presenters.given import ExpectedPresenter
from syflow_widgets.session.presenters.plain import FigureTable, Presenter
from syflow_widgets.session.presenters.rates import RatesPresenter
from syflow_widgets.session.presenters.survival import SurvivalPresenter
from syflow_widgets.table import Role, Target

__all__ = ["FigureTable", "Presenter", "presenter_of"]

_PRESENTERS: dict[Role | None, type[Presenter[Any]]] = {
    None: Presenter,
    "given": ExpectedPresenter,
    "compare": ArmsPresenter,
    "exposure": RatesPresenter,
    "event": SurvivalPresenter,
}


def presenter_of(target: Target) -> Presenter[Any]:
    return _PRESENTERS[target.role](target)
