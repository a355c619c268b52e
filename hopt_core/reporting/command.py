"""The `hopt` command. It imports the numerical libraries only when it must."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from hopt_core.foundation.files import replacing
from hopt_core.foundation.wording import VERDICTS, unknown
from hopt_core.reporting.course import Notebook, NotebookError, execute, notebooks


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(_parser().parse_args(arguments))
    try:
        options.pop("command")(**options)
    except (ValueError, OSError, yaml.YAMLError, NotebookError) as error:
        sys.exit(f"hopt: {error}")
    except KeyboardInterrupt:
        sys.exit("hopt: interrupted")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hopt", description="Notebooks on policy-gradient learning of options."
    )
    parser.set_defaults(command=describe)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, function: Any) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=function.__doc__, description=function.__doc__)
        subparser.set_defaults(command=function)
        return subparser

    names: dict[str, Any] = {"nargs": "*", "metavar": "NAME", "help": "as in `pendulum`; by default, all"}
    command("list", describe).add_argument("names", **names)
    add = command("reproduce", reproduce).add_argument
    add("names", **names)
    add(
        "-p",
        dest="pairs",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="a parameter",
    )
    add(
        "-f",
        "--parameters-file",
        dest="file",
        type=Path,
        help="a YAML file of parameters, which -p overrides",
    )
    add("--out", type=Path, metavar="DIR", help="where to write (default: figures)")
    add(
        "--jobs",
        type=int,
        default=min(os.cpu_count() or 1, 2),
        help="notebooks at a time (default: %(default)s)",
    )
    command("copy", copy).add_argument("folder", type=Path)
    add = command("tune", tune).add_argument
    add("methods", nargs="*", metavar="METHOD", help="by default, all")
    add("--out", type=Path, default=Path("tuned.json"), metavar="FILE", help="default: %(default)s")
    add("--candidates", type=int, default=argparse.SUPPRESS, help="settings to try for each method")
    return parser


def describe(names: Sequence[str] = ()) -> None:
    """List the notebooks, and each one's parameters with their defaults and meaning."""
    for notebook in _chosen(names):
        print(f"{notebook.name}: {notebook.title}")
        for name, (default, meaning) in notebook.parameters.items():
            print(f"    {f'{name} = {default}':<32} {meaning}")
        print()


def reproduce(
    names: list[str], pairs: list[list[str]], file: Path | None, out: Path | None, jobs: int
) -> None:
    """Run notebooks, write their figures and data, and print the verdict on each claim."""
    from tqdm import tqdm

    chosen, parameters = _chosen(names), (_read_parameters(file) if file else {}) | dict(pairs)
    for notebook in [notebook for notebook in chosen if notebook.missing]:
        advice = f"{notebook.name} needs `pip install {' '.join(notebook.missing)}`"
        if names:
            raise ValueError(advice)
        print(f"Skipped: {advice}\n")
        chosen.remove(notebook)
    known = dict.fromkeys(name for notebook in chosen for name in notebook.parameters)
    for name in parameters:
        if name not in known:
            raise ValueError(unknown("parameter", str(name), known))
    if jobs < 1:
        raise ValueError("--jobs must be at least 1")
    out = (out or Path(str(parameters.get("out", "figures")))).expanduser()
    out.mkdir(parents=True, exist_ok=True)
    with tqdm(total=len(chosen), unit="notebook", leave=False, disable=None) as bar:
        for finished in execute(chosen, parameters, out, jobs):
            bar.update(finished is not None)
            bar.refresh()
            if finished:
                bar.write(_findings(finished, out))


def copy(folder: Path) -> None:
    """Copy the notebooks into a folder, for a class. Notebooks that were changed there are never replaced."""
    contents = {folder / notebook.path.name: notebook.path.read_bytes() for notebook in notebooks().values()}
    changed = [
        path.name for path, content in contents.items() if path.exists() and path.read_bytes() != content
    ]
    if changed:
        raise ValueError(f"{folder} has its own version of {', '.join(changed)}; nothing was copied")
    for path, content in contents.items():
        with replacing(path) as file:
            file.write(content)
        print(path)


def tune(methods: list[str], out: Path, **budget: int) -> None:
    """Search each method's settings with the same budget, on seeds that no notebook reports."""
    from hopt_core.experiments import tuning

    tuning.tune(out, methods, **budget)
    print(f"Wrote {out}")


def _chosen(names: Sequence[str]) -> list[Notebook]:
    known = notebooks()
    aliases = {
        alias: notebook
        for name, notebook in known.items()
        for alias in (name, notebook.path.name, notebook.path.stem, notebook.path.stem[:2])
    }
    for name in names:
        if name.lower().replace("-", "_") not in aliases:
            raise ValueError(unknown("notebook", name, known))
    return list(dict.fromkeys(aliases[name.lower().replace("-", "_")] for name in names or known))


def _read_parameters(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        parameters = yaml.safe_load(stream) or {}
    if not isinstance(parameters, dict):
        raise ValueError(f"{file} must hold lines of the form `name: value`")
    return parameters


def _findings(notebook: Notebook, out: Path) -> str:
    summary = json.loads((out / "data" / f"{notebook.name}.json").read_bytes())
    claims = [f"  {VERDICTS[c['holds']]}: {c['claim']}\n      {c['measured']}" for c in summary["claims"]]
    diverged = [f"  Diverged in {name}: {len(runs)} runs" for name, runs in summary["diverged"].items()]
    files = [f"  Wrote {out / name}" for name in [*summary["files"], f"notebooks/{notebook.path.name}"]]
    return "\n".join([f"{notebook.name}: {notebook.title}", *claims, *diverged, *files, ""])
