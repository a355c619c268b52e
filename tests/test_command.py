"""`hopt` and plain papermill, on a small notebook that uses `Report` as the real ones do."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest

from hopt_core.course.command import main
from hopt_core.course.handout import handout
from hopt_core.foundation import cache
from hopt_core.reporting import catalogue
from tools.stage import solutions

ROOT = Path(__file__).parents[1]
CELLS = [
    """seed = 0  # the seed
runs = 3  # independent runs
baseline = True  # a flag
step_size = 0.5  # a number
options = [4, 8]  # a list
label = "a # b"  # some text
out = "figures"  # where to write""",
    """import pathlib, time
from matplotlib.figure import Figure
from hopt_core import Report
from hopt_core.foundation.checks import Options, Positive, Runs
report = Report("tiny", globals(), runs=Runs, baseline=bool, step_size=Positive, options=list[Options], label=str)
report.figure(Figure(figsize=(runs, 1)))
from matplotlib import pyplot
pyplot.plot([0, 1])
report.claim("Runs are few.", runs < 5, repr((baseline, step_size, options)))""",
    """assert label != "fail", "planted"
if label == "wait":
    pathlib.Path("pid").write_text(str(__import__("os").getpid()))
    pathlib.Path("waiting").touch()
    time.sleep(60)""",
    "report.save()",
]


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A course of one notebook, and a working folder whose name is awkward."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# A title")])
    notebook.cells += map(nbformat.v4.new_code_cell, CELLS)
    notebook.cells[1].metadata.tags = ["parameters"]
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "01_tiny.ipynb")
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    (tmp_path / "a {b} 'ü").mkdir()
    monkeypatch.chdir(tmp_path / "a {b} 'ü")
    return tmp_path / "01_tiny.ipynb"


@pytest.fixture
def last_good(tiny):
    Path("figures").mkdir()
    Path("figures/tiny.png").write_text("last good")
    yield
    assert [path.read_text() for path in Path("figures").rglob("*.*")] == ["last good"]


def parameters(out):
    return json.loads(Path(out, "data/tiny.json").read_bytes())["parameters"]


def papermill(notebook, *arguments):
    command = [sys.executable, "-m", "papermill", notebook, "done.ipynb", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_listing_gives_defaults_and_meanings(tiny, capsys):
    main([])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"tiny: A title", "options = [4, 8] a list", 'label = "a # b" some text'} <= set(lines)


def test_reproduce_converts_parameters_and_prints_claims_and_files(tiny, capsys):
    Path("p.yaml").write_bytes(b"\xef\xbb\xbfstep_size: 1e-3\r\n\r\noptions: [2, 4]\r\nruns: 2\r\n")
    text, out = '"; raise SystemExit\n# {x} \\ é', str(Path("out {0}").absolute())
    flags = ["-p", "baseline", "false", "-p", "runs", "7", "-p", "label", text]
    main(["reproduce", "01_Tiny", "-f", "p.yaml", *flags, "--out", out])
    expected = {"seed": 0, "runs": 7, "baseline": False, "step_size": 0.001, "options": [2, 4], "label": text}
    assert parameters(out) == expected
    printed = capsys.readouterr().out
    assert "Not reproduced: Runs are few.\n      Measured: (False, 0.001, [2, 4])" in printed
    assert "Runs: 7. Changed from the defaults: runs = 7, baseline = False, step_size = 0.001" in printed
    written = {line.removeprefix("  Wrote ") for line in printed.splitlines() if "Wrote" in line}
    assert written == {str(path) for path in Path(out).rglob("*.*")}
    assert len(written) == 5


def test_plain_papermill_converts_parameters_too(tiny):
    flags = [
        "-p",
        "baseline",
        "false",
        "-p",
        "step_size",
        "1e-3",
        "-p",
        "options",
        "[2, 4]",
        "-p",
        "out",
        "2027",
    ]
    assert papermill(tiny, *flags).returncode == 0
    assert parameters("2027").items() >= {"baseline": False, "step_size": 0.001, "options": [2, 4]}.items()


def test_plain_papermill_rejects_a_misspelt_parameter(tiny, last_good):
    assert "unknown parameter 'rnus'. Did you mean 'runs'?" in papermill(tiny, "-p", "rnus", "2").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "rnus", "2"], "unknown parameter 'rnus'. Did you mean 'runs'"),
        (["tiyn"], "unknown notebook 'tiyn'. Did you mean 'tiny'"),
        (["-f", "absent.yaml"], "No such file.*absent.yaml"),
        (["-p", "runs", "1e12"], r"runs=.*range: ≥ 1 and ≤ 1,000,000"),
        (
            ["-p", "label", "fail"],
            "AssertionError: planted\nFailed: 01_tiny.ipynb, code cell 3, which begins `assert",
        ),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_figures(last_good, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["reproduce", *arguments])


def in_a_process(notebook, *arguments, **settings):
    code = (
        "import pathlib, signal, sys\n"
        "from hopt_core.course import command; from hopt_core.reporting import catalogue\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "catalogue.FOLDER = pathlib.Path(sys.argv[1]); command.main(sys.argv[2:])"
    )
    command = [sys.executable, "-c", code, notebook.parent, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **settings)


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_stops_the_kernel_and_leaves_the_figures(tiny, last_good, name):
    scratch = os.environ | {"TMPDIR": str(tiny.parent)}  # a killed command cannot tidy up
    with in_a_process(tiny, "reproduce", "-p", "label", "wait", text=True, env=scratch) as process:
        while not Path("waiting").exists() and process.poll() is None:
            time.sleep(0.05)
        kernel = psutil.Process(int(Path("pid").read_text()))
        process.send_signal(getattr(signal, name))
        complaint = process.communicate()[1]
    if name != "SIGKILL":
        assert process.returncode == 1 and "interrupted: 01_tiny.ipynb, code cell 3" in complaint
    with suppress(psutil.NoSuchProcess):
        for _ in range(400):  # far less than the minute that the cell would wait
            if kernel.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        pytest.fail("the kernel is still running")


def test_it_prints_in_any_encoding_and_runs_this_python_with_images(tiny):
    tiny.write_text(tiny.read_text().replace("A title", "λ −1"), encoding="utf-8")
    spec = tiny.parent / "jupyter" / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["another-python"], "language": "python", "display_name": "Mine"}))
    settings = {"JUPYTER_PATH": str(spec.parents[2]), "MPLBACKEND": "Agg", "PYTHONIOENCODING": "cp1252"}
    environment = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"} | settings
    with in_a_process(tiny, "reproduce", env=environment) as process:
        printed, complaint = process.communicate()
    assert (process.returncode, complaint) == (0, b"")
    assert printed.startswith(rb"tiny: \u03bb \u22121")
    assert "image/png" in Path("figures/notebooks/01_tiny.ipynb").read_text(encoding="utf-8")


def test_a_yaml_file_is_read_as_it_was_typed(tiny):
    Path("p.yaml").write_text("seed: 010\nout: 2024.10\nlabel: no\noptions: [010, 1e1]\nbaseline: Off\n")
    main(["reproduce", "-f", "p.yaml"])
    expected = {"seed": 10, "label": "no", "options": [10, 10], "baseline": False}
    assert parameters("2024.10").items() >= expected.items()
    Path("p.yaml").write_text("runs: 1\nruns: 2\n")
    with pytest.raises(SystemExit, match="gives runs more than once"):
        main(["reproduce", "-f", "p.yaml"])


def test_no_figure_is_new_if_the_executed_notebook_cannot_be_written(tiny):
    Path("figures/notebooks", tiny.name).mkdir(parents=True)
    with pytest.raises(SystemExit, match=tiny.name):
        main(["reproduce"])
    assert not [path for path in Path("figures").rglob("*") if path.is_file()]


def test_a_notebook_that_lacks_an_extra_is_skipped_unless_asked_for(tiny, capsys):
    tiny.write_text(tiny.read_text().replace("report.save()", r"find_spec(\"absent_extra\")"))
    main(["reproduce"])
    assert "Skipped: tiny needs `pip install absent_extra`" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="pip install absent_extra"):
        main(["reproduce", "tiny"])


def test_copy_restores_what_is_missing_and_keeps_a_students_work(tiny, capsys):
    other = Path(shutil.copy(tiny, tiny.with_name("02_other.ipynb")))
    main(["copy", "class"])
    Path("class", tiny.name).write_text("my answers")
    Path("class", other.name).unlink()
    main(["copy", "class"])
    assert f"Kept your version of {Path('class', tiny.name)}" in capsys.readouterr().out
    assert Path("class", tiny.name).read_text() == "my answers"
    assert nbformat.read(Path("class", other.name), 4) == nbformat.read(other, 4)


@pytest.mark.parametrize("flags", [[], ["--no-solutions"]])
def test_a_copy_has_contents_and_no_broken_link_and_solutions_if_wanted(flags, tmp_path):
    main(["copy", str(tmp_path), *flags])
    pages = {path: path.read_text("utf-8") for path in tmp_path.rglob("*.md")}
    for lesson in catalogue.notebooks().values():
        assert f"({lesson.path.name})" in pages[tmp_path / "contents.md"]
        ours, theirs = nbformat.read(lesson.path, 4), nbformat.read(tmp_path / lesson.path.name, 4)
        nbformat.validate(theirs)
        assert solutions(theirs) == ([] if flags else solutions(ours))
        assert [cell for cell in theirs.cells if "outputs" in cell] == [
            cell for cell in ours.cells if "outputs" in cell
        ]
        pages[tmp_path / lesson.path.name] = "\n".join(c.source for c in theirs.cells if "outputs" not in c)
    for path, text in pages.items():
        prose = re.sub(r"```.*?```|\$\$.*?\$\$", "", text, flags=re.DOTALL)
        for target in re.findall(r"\]\((?!\w+:|#)([^)#\s]+\.\w+)[)#]", prose):
            assert (path.parent / target).exists(), (path.name, target)
    assert (tmp_path / "docs" / "exact.md").exists()


def test_the_wheel_holds_the_whole_package_and_the_notebooks(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for path in (ROOT / "hopt_core").rglob("*.*"):
        assert "__pycache__" in path.parts or (tmp_path / "site" / path.relative_to(ROOT)).exists()
    code = "import sys; from hopt_core.course import command; from hopt_core.reporting import catalogue\n"
    code += "command.main(['copy', 'class']); print(catalogue.FOLDER, 'numba' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert printed.splitlines()[-1] == f"{tmp_path / 'site' / 'hopt_core' / 'notebooks'} False"
    copied = {path.relative_to(tmp_path / "class").as_posix() for path in (tmp_path / "class").rglob("*.*")}
    assert copied == set(handout(solutions=True))


def test_the_cache_is_shown_and_cleared(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOPT_CACHE", str(tmp_path))
    cache.store("key", bytes(2_000_000))
    (tmp_path / "notes.txt").write_text("mine")
    main(["cache"])
    assert capsys.readouterr().out == f"{tmp_path}: 1 files, 2.0 MB\n"
    main(["cache", "--clear"])
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
