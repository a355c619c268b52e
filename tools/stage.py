"""Copy notebooks to a scratch folder for nbval, with each exercise's solution added as a cell.

Usage: python -m tools.stage FOLDER [notebooks/03_pendulum.ipynb ...]
"""

import re
import shutil
import sys
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
SOLUTION = re.compile(r"<details>.*?```python\n(.*?)```.*?</details>", re.DOTALL)

# Sampled numbers differ between machines. They appear only as HTML, images and widgets.
CONFTEST = """import os

os.environ["TQDM_DISABLE"] = "1"


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "image/gif", "stderr")
"""


def solutions(notebook: nbformat.NotebookNode) -> list[str]:
    return [
        code
        for cell in notebook.cells
        if cell.cell_type == "markdown"
        for code in SOLUTION.findall(cell.source)
    ]


def stage(folder: Path, paths: list[Path]) -> None:
    shutil.rmtree(folder / "figures", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.ipynb"):
        old.unlink()
    (folder / "conftest.py").write_text(CONFTEST)
    for path in paths:
        notebook = nbformat.read(path, as_version=4)
        unchecked = {"tags": ["nbval-ignore-output"]}  # a solution proves itself by its assertions
        notebook.cells += [
            nbformat.v4.new_code_cell(code, metadata=unchecked) for code in solutions(notebook)
        ]
        nbformat.write(notebook, folder / path.name)


if __name__ == "__main__":
    stage(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]] or sorted(ROOT.glob("notebooks/*.ipynb")))
