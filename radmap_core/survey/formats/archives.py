"""Zip files, which workbooks and KMZ are."""

import zipfile
from pathlib import Path

from radmap_core.errors import InputError
from radmap_core.survey.log import MAX_MARKUP_BYTES, check_size


def check_unpacked(path: Path, limit: int = MAX_MARKUP_BYTES) -> None:
    """Refuse an archive by the sizes that it declares, beyond which nothing is ever unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged, or is not what its ending says: save it again.") from error
    check_size(str(path), size, limit, "bytes unpacked")
