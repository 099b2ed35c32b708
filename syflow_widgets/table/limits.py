"""Limits on the size of a table and of its target."""

MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 20_000
MAX_CASES = 20_000_000  # The most cases that `counts=` may stand for.
MAX_CLASSES = 1_000
MAX_TARGET_VALUES = 16_384
LARGEST_NUMBER = 1e300  # A sum or a span of larger ones could overflow.
MIN_ROWS = 10
# A column offers at most this many words or tags, each from this many rows or more.
MOST_TERMS, FEWEST_TERM_ROWS = 5_000, 5
LONGEST_TERM, LONGEST_TEXT, MOST_CHARACTERS = 60, 1_000_000, 100_000_000  # The last is a column's.
MOST_FIELDS, DEEPEST_FIELD = 200, 4


def check_size(shape: tuple[int, ...]) -> None:
    """Refuse a table by its shape alone, before anything is converted or copied."""
    if len(shape) != 2:
        return
    rows, columns = shape
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Pass fewer."
        )
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"The table has {rows * columns:,} cells; the limit is {MAX_CELLS:,}. "
            "Pass a sample of its rows, or fewer columns."
        )


def check_target_width(width: int) -> None:
    if width > MAX_TARGET_VALUES:
        raise ValueError(
            f"The target has {width:,} values for each row; the limit is {MAX_TARGET_VALUES:,}. "
            "Pass smaller images, or fewer columns."
        )
