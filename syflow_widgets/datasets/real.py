"""Real data that ships with this package or with scikit-learn, so that it loads offline.

scikit-learn is imported inside the functions, because importing the package must not load it.
"""

from importlib.resources import files

import pandas as pd

from syflow_widgets.arrays import Floats, Ints

_DIABETES_NAMES = {
    "bp": "blood_pressure",
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "cholesterol_to_hdl",
    "s5": "log_triglycerides",
    "s6": "glucose",
    "target": "progression",
}


def penguins() -> pd.DataFrame:
    """Measurements of 344 penguins of three species, with a few missing values.

    Collected by Kristen Gorman and the Palmer Station LTER in Antarctica (Gorman, Williams and
    Fraser, 2014, doi:10.1371/journal.pone.0090081), and published by Allison Horst, Alison Hill
    and Kristen Gorman as `palmerpenguins`. The data are in the public domain (CC0).
    """
    return _bundled("penguins")


def storms() -> pd.DataFrame:
    """Atlantic storms in the tropics from 1975 to 2022, with a row for each six-hourly report.

    `wind` is the strongest sustained wind in knots, to the nearest 5, and `wind_change` is how it
    changed in the next 6 hours. `pressure` is that at the centre, in millibars. The rows of one
    storm belong together, so pass `groups="storm"`.

    The rows are those south of 23.44° N in the `storms` table of the R package dplyr. They
    come from the HURDAT2 database of NOAA's National Hurricane Center, in the public domain.
    """
    return _bundled("storms")


def _bundled(name: str) -> pd.DataFrame:
    with files(__package__).joinpath(f"{name}.csv").open("rb") as csv:
        return pd.read_csv(csv)


def flights() -> pd.DataFrame:
    """15,000 flights that left New York in 2013, and the `delay` of each departure in minutes.

    They are a random sample of those that were not cancelled. `departure` is the scheduled time,
    and `distance` is in miles. From the US Bureau of Transportation Statistics, by way of Hadley
    Wickham's R package `nycflights13`. The data are in the public domain (CC0).
    """
    with files(__package__).joinpath("flights.csv.gz").open("rb") as csv:
        table = pd.read_csv(csv, compression="gzip", parse_dates=["departure"])
    return table.assign(departure=table["departure"].dt.tz_localize("America/New_York"))


def diabetes() -> pd.DataFrame:
    """Ten measurements of 442 diabetes patients, and the disease's `progression` a year later.

    From Efron, Hastie, Johnstone and Tibshirani, "Least Angle Regression" (2004), by way of
    scikit-learn. Values are unscaled. The source codes `sex` as 1 and 2 without saying which is
    which, and scikit-learn calls `log_triglycerides` only "possibly" that.
    """
    from sklearn.datasets import load_diabetes

    patients: pd.DataFrame = load_diabetes(as_frame=True, scaled=False).frame
    return patients.rename(columns=_DIABETES_NAMES).astype({"age": int, "sex": int})


def breast_cancer() -> pd.DataFrame:
    """Thirty measurements of the cell nuclei in 569 breast masses, and each one's `diagnosis`.

    The Wisconsin diagnostic data of Wolberg, Street and Mangasarian (1995), from the UCI Machine
    Learning Repository by way of scikit-learn. Ten traits each come as their mean, its standard
    error, and the worst: the mean of the three largest values.
    """
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer(as_frame=True)
    masses: pd.DataFrame = bundled.data.rename(columns=lambda name: name.replace(" ", "_"))
    return masses.assign(diagnosis=bundled.target_names[bundled.target])


def digits() -> tuple[Floats, Ints]:
    """1,797 handwritten digits: their 8 × 8 images, with ink from 0 to 16, and their labels.

    From Alpaydin and Kaynak (1998), the UCI Machine Learning Repository's optical digits, by way
    of scikit-learn.
    """
    from sklearn.datasets import load_digits

    bundled = load_digits()
    return bundled.images, bundled.target
