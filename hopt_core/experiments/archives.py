"""Named arrays in an .npz file."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from hopt_core.foundation.files import replacing

Arrays = dict[str, np.ndarray]


def as_text(data: Any) -> np.ndarray:
    """JSON data as an array of UTF-8 bytes."""
    return np.frombuffer(json.dumps(data).encode(), np.uint8)


def write_arrays(path: Path, arrays: Arrays) -> None:
    """An older file stays until the new one is whole."""
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path) -> Arrays:
    """The arrays, if every checksum is right. Nothing is unpickled."""
    with path.open("rb") as file:
        try:
            member = zipfile.ZipFile(file).testzip()
            if member is not None:
                raise ValueError(f"the checksum of {member} is wrong")
            file.seek(0)
            return dict(np.load(file, allow_pickle=False))
        except MemoryError:
            raise
        except Exception as error:  # damage has a dozen kinds, depending on the byte that it hits
            raise ValueError(f"{path} is damaged, or is not a saved result: {error}") from None
