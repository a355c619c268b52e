"""Time the same code under this checkout and under release 0.2.0, which is read from git's history."""

import functools
import io
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

COMMIT = "6ff7b41"
ROOT = Path(__file__).parents[1]


@functools.cache
def _release():
    folder = tempfile.TemporaryDirectory()
    archive = subprocess.check_output(["git", "archive", "--format=zip", COMMIT, "hopt_core"], cwd=ROOT)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder.name)
    return folder


def printed_by(code, folder, cache):
    """The number that a new process prints. `hopt_core` is the one in the folder."""
    environment = os.environ | {"HOPT_CACHE": cache, "TQDM_DISABLE": "1"}
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=environment))


def now_and_then(code, cache, rounds=3):
    """The median of what the code prints, here and in the release. The two take turns."""
    folders = (ROOT, _release().name)
    return np.median([[printed_by(code, folder, cache) for folder in folders] for _ in range(rounds)], axis=0)
