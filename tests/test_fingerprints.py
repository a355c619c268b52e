"""A fingerprint changes with anything that code reads, and with nothing else."""

import importlib
import sys
import sysconfig
import threading

import numpy as np
import pytest
from users_code import cell, walk

from hopt_core import CompileError, Pendulum
from hopt_core.foundation.fingerprints import fingerprint
from hopt_core.tasks import pendulum

SOURCE = """
import contextlib, functools, os, types
config = types.ModuleType("config")
config.WAGE, config.IDLE, config.pay = 1.0, 1.0, lambda: 1.0
MODE, TABLE, BOX = "low", {"a": [np.zeros(2)]}, types.SimpleNamespace(wage=1.0)
def helper(x=1.0, *, y=1.0):
    return x * y * helper.gain
helper.gain = 1.0
@numba.njit
def jitted():
    return MODE
@functools.wraps(math.sin)
def disguised():
    return MODE
@contextlib.contextmanager
def quiet():
    yield MODE
class Shy:
    wage = 1.0
    def __getstate__(self):
        return {}
shy = Shy()
partly = functools.partial(helper, 2.0)
class Job(Task):
    def step(self, state, action, rng):
        return READ
"""


@pytest.mark.parametrize(
    ("read", "edit"),
    [
        ("config.WAGE", "config.WAGE = 2.0"),
        ("config.pay()", "config.pay = lambda: 2.0"),
        ("getattr(config, 'WAGE')", "config.WAGE = 2.0"),
        ("[MODE for _ in range(2)]", "MODE = 'high'"),
        ("TABLE", "TABLE['a'][0][1] = 1"),
        ("TABLE", "TABLE['a'][0] = np.zeros(2, int)"),
        ("BOX.wage", "BOX.wage = 1"),
        ("helper()", "helper.__defaults__ = (2.0,)"),
        ("helper()", "helper.__kwdefaults__['y'] = 2.0"),
        ("partly()", "helper.gain = 2.0"),
        ("jitted()", "MODE = 'high'"),
        ("disguised()", "MODE = 'high'"),
        ("quiet()", "MODE = 'high'"),
        ("shy.wage", "shy.wage = 2.0"),
        ("Shy.wage", "Shy.wage = 2.0"),
        ("later", "later = 1"),
        ("max(1, 2)", "max = min"),
    ],
)
def test_an_edit_to_what_is_read_shows_and_one_to_the_rest_does_not(read, edit):
    namespace = cell(SOURCE.replace("READ", read))
    before = fingerprint(namespace["Job"]())
    exec("state = wage = 5" if "getattr" in read else "state = wage = config.IDLE = 5", namespace)
    assert fingerprint(namespace["Job"]()) == before
    exec(edit, namespace)
    assert fingerprint(namespace["Job"]()) != before


@pytest.mark.parametrize("read", ["globals()['MODE']", "eval('MODE')", "os.getenv('MODE')", "LOCK", "STREAM"])
def test_what_cannot_be_seen_through_has_no_fingerprint(read):
    namespace = cell(SOURCE.replace("READ", read))
    namespace |= {"LOCK": threading.Lock(), "STREAM": (k for k in range(2))}
    with pytest.raises(ValueError, match="cannot be"):
        fingerprint(namespace["Job"]())


def test_a_method_with_no_fingerprint_stops_only_a_kernel_that_calls_it():
    source = """
class Logged(Task):
    compiled = True
    states, actions = 1, 1
    def reset(self, rng):
        return 0
    def step(self, state, action, rng):
        return 0, 1.0, False
    def render(self):
        return LOCK
"""
    task = cell(source, {"__name__": "__main__", "LOCK": threading.Lock()})["Logged"]
    assert walk(task(), compiled=True) == (0, [1, 1, 1])
    task.reset = task.render
    with pytest.raises(CompileError, match="could go unseen"):
        walk(task(), compiled=True)


@pytest.mark.parametrize(
    "method",
    [
        "return pay()",
        "from .wages import pay as own; return own()",
        "import shop.wages; return shop.wages.pay()",
    ],
)
def test_a_helper_in_another_file_of_an_installed_package_counts(method, tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    job = f"from shop.wages import pay\nclass Job:\n    def step(self):\n        {method}"
    (tmp_path / "shop" / "__init__.py").write_text(job)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    found = []
    for wage in (1, 2, 1):
        (tmp_path / "shop" / "wages.py").write_text(f"def pay():\n    return {wage}")
        shop = importlib.import_module("shop")
        shop.__file__ = f"{sysconfig.get_path('purelib')}/shop/__init__.py"
        found.append(fingerprint(shop.Job()))
        del sys.modules["shop"], sys.modules["shop.wages"]
    assert found[0] == found[2] != found[1]


def test_a_change_to_our_own_code_in_memory_is_compiled(monkeypatch):
    def swing(compiled):
        return walk(Pendulum(start=(1.0, 0.0)), compiled, np.zeros(1))[0]

    usual = swing(compiled=True)
    with monkeypatch.context() as patch:
        patch.setattr(pendulum, "GRAVITY", 1.6)
        assert swing(compiled=True) == pytest.approx(swing(compiled=False))
        assert swing(compiled=True) != pytest.approx(usual)
    assert swing(compiled=True) == usual
