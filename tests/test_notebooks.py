"""What nbval does not check of the committed notebooks: that they have outputs, and their common form."""

import ast
import json
import re
from pathlib import Path

import nbformat
import pytest

from hopt_core.reporting.course import notebooks
from tools.build_site import build
from tools.stage import solutions

ROOT = Path(__file__).parents[1]
each_notebook = pytest.mark.parametrize("entry", notebooks().values(), ids=notebooks())


def read(entry):
    notebook = nbformat.read(entry.path, as_version=4)
    return notebook, [cell for cell in notebook.cells if cell.cell_type == "code"]


def was_run(cells):
    """In order, to the end, with every claim's verdict there for nbval to compare."""
    in_order = [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    return in_order and all(
        cell.outputs for cell in cells if re.search(r"^report\.(claim|save)", cell.source, re.M)
    )


@each_notebook
def test_it_was_run_from_top_to_bottom_and_keeps_its_outputs(entry):
    _, cells = read(entry)
    assert was_run(cells)
    assert not [output for cell in cells for output in cell.outputs if output.get("name") == "stderr"]
    assert " episodes/s]" not in entry.path.read_text(encoding="utf-8"), "a progress bar was saved"


@pytest.mark.parametrize("stripping", [{"outputs": []}, {"execution_count": None}])
def test_a_stripped_notebook_is_rejected(stripping):
    _, cells = read(notebooks()["pendulum"])
    assert not was_run([nbformat.from_dict(cell | stripping) for cell in cells])


@each_notebook
def test_no_cell_escapes_nbval(entry):
    assert not [
        cell for cell in read(entry)[1] if re.search("nbval[-_]", f"{cell.metadata}{cell.source}", re.I)
    ]


@each_notebook
def test_its_parameters_are_explained_literals_that_the_report_checks(entry):
    _, (first, *rest) = read(entry)
    assert first.metadata.tags == ["parameters"]
    values = {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(first.source).body}
    assert list(values) == list(entry.parameters)
    assert (values.pop("out"), values["seed"], "runs" in values) == ("figures", 0, True)
    assert any(
        f'Report(\n    "{entry.name}"' in c.source or f'Report("{entry.name}"' in c.source for c in rest[:2]
    )
    assert json.loads((ROOT / "figures" / "data" / f"{entry.name}.json").read_bytes())["parameters"] == values


@each_notebook
def test_it_has_the_form_of_a_lesson(entry):
    notebook, cells = read(entry)
    assert all(
        f"**{part}.**" in notebook.cells[0].source for part in ("Question", "Prerequisites", "Running time")
    )
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert prose.index("## Conclusions") < prose.index("## Exercises")
    assert len(solutions(notebook)) in (2, 3)
    assert all("assert" in solution for solution in solutions(notebook))
    assert max(len(cell.source.splitlines()) for cell in cells) < 15
    assert entry.path.stat().st_size < 1.5e6


def test_the_figures_folder_holds_the_notebooks_figures_and_no_others():
    summaries = [json.loads(path.read_bytes()) for path in ROOT.glob("figures/data/*.json")]
    written = {name for summary in summaries for name in summary["files"] if name.endswith(".png")}
    assert {path.name for path in ROOT.glob("figures/*.png")} == written


def test_the_site_has_every_notebook_and_no_broken_link(tmp_path):
    build(tmp_path)
    pages = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert len(pages) == len(notebooks()) + 1
    assert {link for text in pages.values() for link in re.findall(r'href="(\w+\.\w+)"', text)} == set(pages)
