"""Writes a file whole or not at all."""

from pathlib import Path
from tempfile import TemporaryDirectory


def write_atomically(path: Path, text: str) -> None:
    path = path.expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    # A folder, because a temporary file would keep permissions that only its owner can read.
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
