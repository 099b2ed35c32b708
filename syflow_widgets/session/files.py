"""Writes a file whole or not at all."""

import errno
import os
import shutil
import stat
from pathlib import Path
from tempfile import TemporaryDirectory

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def write_atomically(path: Path, text: str) -> None:
    """A file that is there keeps its permissions. Errors name the path as it was given."""
    real = path.expanduser().resolve()
    if not real.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {real.parent}.")
    if real.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    # A rename would replace it all the same, and root may write anything.
    if real.exists() and not (real.stat().st_mode & _WRITABLE and os.access(real, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    try:
        # A folder, because a temporary file would keep permissions that only its owner can read.
        with TemporaryDirectory(dir=real.parent) as folder:
            draft = Path(folder, real.name)
            draft.write_text(text, encoding="utf-8")
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
