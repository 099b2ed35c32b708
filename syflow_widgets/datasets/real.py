"""Real tables that ship with the package, so that they load offline."""

from importlib.resources import files

import pandas as pd


def penguins() -> pd.DataFrame:
    """Measurements of 344 penguins of three species, with a few gaps.

    Collected by Kristen Gorman and the Palmer Station LTER in Antarctica (Gorman, Williams and
    Fraser, 2014, doi:10.1371/journal.pone.0090081), and published by Allison Horst, Alison Hill
    and Kristen Gorman as `palmerpenguins`. The data are in the public domain (CC0).
    """
    with files(__package__).joinpath("penguins.csv").open("rb") as csv:
        return pd.read_csv(csv)
