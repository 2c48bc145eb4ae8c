"""Outputs appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from radmap_core.errors import OutputError

FilePath = str | PathLike[str]


@contextmanager
def written_whole(path: FilePath) -> Iterator[Path]:
    """Yield a draft path. On success the draft, and any sidecar written beside it, moves into place."""
    target = Path(path)
    prefix = f".radmap-{os.getpid()}-"  # so that whoever kills this process can find its drafts
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=prefix) as folder:
            yield Path(folder) / target.name
            for draft in Path(folder).iterdir():
                draft.replace(target.parent / draft.name)
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"{target} cannot be written ({cause}): choose another place.") from error
