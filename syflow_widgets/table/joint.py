"""Targets with several values for each row: columns taken together, or an image."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from syflow_widgets.arrays import Bools, Floats, Numbers
from syflow_widgets.table.limits import MAX_TARGET_VALUES, MIN_ROWS
from syflow_widgets.table.notes import listed
from syflow_widgets.table.target import Target, encode_target


@dataclass(frozen=True, eq=False)
class JointTarget(Target):
    """`values` is [rows, columns], with NaN for a gap. A column of classes holds their codes.

    Attributes:
        column: The names of the columns, or None if they are not all columns of the table.
        parts: Each column as a target of its own. Images have none.
        image_shape: Height and width, if each row of `values` is an image.
    """

    parts: tuple[Target, ...] = ()
    image_shape: tuple[int, int] | None = None

    @cached_property
    def known(self) -> Bools:
        complete: Bools = ~np.isnan(self.values).any(axis=1)
        return complete

    @property
    def notes(self) -> list[str]:
        notes = [f"Read the target {p.name!r} in {p.unit}." for p in self.parts if p.unit]
        varies = np.ptp(self.values[self.known], axis=0) > 0
        if constant := [p.name for p, v in zip(self.parts, varies, strict=False) if not v]:
            notes.append(f"No subgroup can differ in the constant target {listed(constant)}.")
        if left_out := np.count_nonzero(~self.known):
            notes.append(
                f"Left out {left_out:,} of {len(self.values):,} rows, where a value of the target "
                "is missing or infinite. Masks and sizes still count them."
            )
        return notes

    def read_all_like(self, given: pd.DataFrame | Numbers) -> "JointTarget":
        """Other rows of this target."""
        shape = self.image_shape or (len(self.parts),)
        if given.shape[1:] != shape:
            raise ValueError(
                f"Each row's target had the shape {shape}, but now has {given.shape[1:]}."
            )
        if isinstance(given, np.ndarray):
            return replace(self, values=_pixels(given))
        names = [part.name for part in self.parts]
        given = given.rename(columns=str)
        given = given[names] if set(given.columns) == set(names) else given.set_axis(names, axis=1)
        parts = tuple(part.read_like(given[part.name]) for part in self.parts)
        return replace(self, values=_side_by_side(parts), parts=parts)

    def as_given(self, values: Floats) -> pd.DataFrame | Floats:
        """Rows like those of `values`, as images or as named columns."""
        if self.image_shape:
            return values.reshape(-1, *self.image_shape)
        return pd.DataFrame(
            {
                part.name: [part.classes[int(c)] for c in column] if part.classes else column
                for part, column in zip(self.parts, values.T, strict=True)
            }
        )


def read_joint_target(
    given: pd.DataFrame | Numbers, columns: tuple[Hashable, ...] | None, codes: Collection[str]
) -> JointTarget:
    """A frame of columns, of which those named in `codes` are classes; or an array of images."""
    if (width := int(np.prod(given.shape[1:]))) > MAX_TARGET_VALUES:
        raise ValueError(
            f"The target has {width:,} values for each row; the limit is {MAX_TARGET_VALUES:,}. "
            "Pass smaller images, or fewer columns."
        )
    if isinstance(given, np.ndarray):
        shape = given.shape[1], given.shape[2]
        target = JointTarget("images", None, "joint", _pixels(given), image_shape=shape)
    else:
        parts = tuple(
            encode_target(series, columns and name, as_classes=str(name) in codes)
            for name, series in given.items()
        )
        names = [part.name for part in parts]
        name = ", ".join(names) if len(names) <= 4 else f"{len(names):,} columns"
        target = JointTarget(name, columns, "joint", _side_by_side(parts), parts=parts)
    _check_searchable(target)
    return target


def _pixels(images: Numbers) -> Floats:
    if images.dtype.kind not in "biuf":
        raise TypeError(f"Images must hold numbers, but the target holds {images.dtype}.")
    values = images.reshape(len(images), -1).astype(np.float64)
    values[np.isinf(values)] = np.nan
    return values


def _side_by_side(parts: tuple[Target, ...]) -> Floats:
    return np.column_stack([np.where(part.known, part.values, np.nan) for part in parts])


def _check_searchable(target: JointTarget) -> None:
    values = target.values[target.known]
    if len(values) < MIN_ROWS:
        raise ValueError(
            f"Too few rows: {len(values)} of {len(target.values):,} have every value of the "
            f"target ({target.name}), and a search needs at least {MIN_ROWS}."
        )
    if (values == values[0]).all():
        raise ValueError(
            f"The target ({target.name}) is constant, so no subgroup can differ. "
            "Choose a target that varies."
        )
