"""The pinball's physics, its maze reader, our maze and the plot."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline
from scipy import ndimage

from hopt_core import Pinball, plot_pinball
from hopt_core.experiments.evaluation import Trajectory
from hopt_core.foundation.compiled import kernel
from hopt_core.foundation.records import arguments
from hopt_core.reporting.style import OPTION_COLOURS
from hopt_core.tasks.maze import read_maze

RECORDED = Path(__file__).parents[2] / "shared" / "data" / "pinball"
EMPTY = "ball 0.02\ntarget 0.9 0.9 0.04\nstart 0.1 0.1\n"  # at speed 1, a substep moves the ball by 0.001
BOX = "polygon 0.5 0.3 0.7 0.3 0.7 0.7 0.5 0.7\n"
RIGHT, UP, LEFT, DOWN, WAIT = range(5)
OURS = Pinball()


def step(polygons, state, action=WAIT):
    return Pinball(EMPTY + polygons).step(state, action, None)


def assert_enters(outcome, x, y, vx, vy):
    """The velocity given is that before the drag."""
    assert outcome[0] == pytest.approx((x, y, 0.995 * vx, 0.995 * vy), abs=1e-12)


@pytest.mark.parametrize(
    ("action", "vx", "vy", "reward"),
    [(RIGHT, 0.2, 0, -5), (UP, 0, 0.2, -5), (LEFT, -0.2, 0, -5), (DOWN, 0, -0.2, -5), (WAIT, 0, 0, -1)],
)
def test_a_push_from_rest(action, vx, vy, reward):
    outcome = step("", (0.5, 0.5, 0.0, 0.0), action)
    assert_enters(outcome, 0.5 + 0.02 * vx, 0.5 + 0.02 * vy, vx, vy)
    assert outcome[1:] == (reward, False)


def test_the_velocity_is_clipped_along_each_axis():
    assert_enters(step("", (0.5, 0.5, 1.9, -2.5), RIGHT), 0.54, 0.46, 2, -2)


def test_a_wall_mirrors_the_velocity():
    """The ball touches at x = 0.48, in substep 6, and has 14 left to come back."""
    assert_enters(step(BOX, (0.4745, 0.5, 1.0, 0.5)), 0.4805 - 0.014, 0.51, -1, 0.5)


def test_a_slope_of_45_degrees_turns_right_into_up():
    """The edge is y = x, which the ball touches once y − x ≤ 0.02 √2 = 0.0283: in substep 12."""
    assert_enters(step("polygon 0.3 0.3 0.7 0.7 0.7 0.3", (0.46, 0.5, 1.0, 0.0)), 0.472, 0.508, 0, 1)


def test_a_corner_is_two_edges_and_reverses_the_velocity():
    """(0.5, 0.3) is 0.012 above the path, so the ball touches it from x = 0.484: in substep 5."""
    assert_enters(step(BOX, (0.4795, 0.288, 1.0, 0.0)), 0.4845 - 0.015, 0.288, -1, 0)


def test_a_ball_that_is_leaving_an_edge_does_not_hit_it():
    assert_enters(step(BOX, (0.485, 0.5, -1.0, 0.0)), 0.465, 0.5, -1, 0)


def test_one_polygon_hit_in_the_last_substep_moves_the_ball_again():
    assert_enters(step(BOX, (0.4605, 0.5, 1.0, 0.0)), 0.4795, 0.5, -1, 0)
    assert_enters(step(BOX, (0.4645, 0.288, 1.0, 0.0)), 0.4835, 0.288, -1, 0)  # two edges of one polygon


def test_two_polygons_hit_in_the_last_substep_do_not():
    ceiling = "polygon 0.3 0.6 0.5 0.6 0.5 0.7 0.3 0.7"
    assert_enters(step(BOX + ceiling, (0.4605, 0.5703, 1.0, 0.5)), 0.4805, 0.5803, -1, -0.5)


def test_the_sides_of_the_square_are_walls():
    assert_enters(step("", (0.5, 0.0255, 0.0, -1.0)), 0.5, 0.0195 + 0.014, 0, 1)


def test_the_target_ends_the_step_at_once_and_without_drag():
    state, reward, terminal = step("", (0.8555, 0.9, 1.0, 0.0))
    assert (reward, terminal) == (10_000, True)
    assert state == pytest.approx((0.8605, 0.9, 1, 0))


def test_episodes_begin_at_rest_at_any_of_the_starts():
    task, rng = Pinball(EMPTY.replace("start", "start 0.3 0.4")), np.random.default_rng(0)
    assert {task.reset(rng) for _ in range(30)} == {(0.3, 0.4, 0, 0), (0.1, 0.1, 0, 0)}


class Exhaustive(Pinball):
    def find_nearby(self, x, y, reach):
        return super().find_nearby(x, y, np.inf)


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_looking_only_at_nearby_edges_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    state, action = tuple(rng.uniform(OURS.low, OURS.high)), rng.integers(5)
    assert OURS.step(state, action, None) == Exhaustive().step(state, action, None)


@pytest.mark.skipif(not RECORDED.is_dir(), reason="needs the steps recorded from RLPy's simulator")
def test_steps_recorded_from_rlpy():
    task = Pinball(RECORDED / "pinball_simple_single.cfg")
    rows = np.loadtxt(RECORDED / "simple_single_steps.csv", delimiter=",", skiprows=1)
    outcomes = [task.step(tuple(row[:4]), int(row[4]), None) for row in rows]
    assert len(rows) == 2000
    np.testing.assert_allclose([(r, *state) for state, r, _ in outcomes], rows[:, 5:], rtol=0, atol=1e-9)


def wander(task, rng, positions):
    """Act at random, and count the episodes."""
    state, episodes = task.reset(rng), 0
    for t in range(len(positions)):
        state, _, terminal = task.step(state, int(5 * rng.random()), rng)
        positions[t, 0], positions[t, 1] = state[0], state[1]
        if terminal:
            state, episodes = task.reset(rng), episodes + 1
    return episodes


def blocked(points):
    return np.any([Outline(corners).contains_points(points) for corners in OURS.polygons], axis=0)


def test_random_play_stays_out_of_the_walls_and_needs_thousands_of_steps():
    """In RLPy's simple maze it needs about 4,000."""
    positions = np.zeros((400_000, 2))
    episodes = kernel(wander)(OURS.copy(), np.random.default_rng(0), positions)
    assert 2500 < len(positions) / episodes < 6000
    assert positions.min() > 0 and positions.max() < 1 and not blocked(positions).any()


def test_our_maze_has_a_path_but_no_straight_one():
    (start,), target = OURS.starts, np.array(OURS.target[:2])
    assert len(OURS.polygons) >= 6
    for angle in np.linspace(0, 2 * np.pi, 24):
        rim = target + OURS.target[2] * np.array([np.cos(angle), np.sin(angle)])
        assert blocked(np.linspace(start, rim, 100)).any()
    free = ~blocked(np.indices((200, 200)).reshape(2, -1).T / 200).reshape(200, 200)
    regions, _ = ndimage.label(ndimage.distance_transform_edt(free) / 200 > OURS.radius)
    assert regions[*(200 * start).astype(int)] == regions[*(200 * target).astype(int)] > 0


def test_a_file_as_an_editor_on_windows_may_save_it(tmp_path):
    text = "# a box\n\nPolygon\t0.5 .3  7e-1 0.3 0.7 0.7 0.5 0.7 0.5 0.3  # closed\n" + EMPTY.upper()
    (tmp_path / "maze.cfg").write_text(text, encoding="utf-8-sig", newline="\r\n")
    task = Pinball(str(tmp_path / "maze.cfg"))
    assert (task.radius, task.target, task.starts.tolist()) == (0.02, (0.9, 0.9, 0.04), [[0.1, 0.1]])
    assert [p.tolist() for p in task.polygons] == [[[0.5, 0.3], [0.7, 0.3], [0.7, 0.7], [0.5, 0.7]]]


def test_a_task_is_rebuilt_without_its_file(tmp_path):
    (tmp_path / "maze.cfg").write_text(EMPTY + BOX)
    task = pickle.loads(pickle.dumps(Pinball(tmp_path / "maze.cfg", horizon=50).copy()))
    (tmp_path / "maze.cfg").unlink()
    rebuilt = Pinball(**arguments(task))
    assert rebuilt.horizon == 50 and np.array_equal(rebuilt.edges, task.edges)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EMPTY + "\npoligon 0 0 1 0 1 1", "line 5: unknown keyword 'poligon'. Did you mean 'polygon'"),
        (EMPTY + "polygon 0 0 1 0 1 1 0", "line 4: expected `polygon x y .* found 7 number"),
        (EMPTY + "polygon 0 0 1 0", "line 4: expected `polygon x y .* found 4 number"),
        (EMPTY + "polygon 0 0 1 0 0 0", "line 4: a polygon needs three different corners"),
        (EMPTY + "polygon 0 0 1 0 1 45", "line 4: 45 is not between 0 and 1"),
        (EMPTY + "ball 0.03", "line 4: a second `ball` line"),
        (EMPTY.replace("0.02", "0,02"), "line 1: '0,02' is not a number"),
        (EMPTY.replace("0.02", "nan"), "line 1: nan is not between 0 and 1"),
        (EMPTY.replace("0.02", "0.02 0.03"), "line 1: expected `ball r`, but found 2 number"),
        (EMPTY.replace("0.04", "0"), "line 2: the radius 0 must be above 0"),
        (EMPTY.replace("start", "# start"), "the line `start x y .* is missing"),
        (EMPTY.replace("0.9 0.9", "0.6 0.6") + BOX, r"line 2: the target \[0.6, 0.6\] is inside a polygon"),
        (
            EMPTY.replace("start", "start 0.6 0.4") + BOX,
            r"line 3: the start \[0.6, 0.4\] is inside a polygon",
        ),
    ],
)
def test_a_malformed_maze_gets_its_line_and_cause(text, message, tmp_path):
    (tmp_path / "mine.cfg").write_text(text)
    with pytest.raises(ValueError, match=f"mine.cfg[,:] {message}"):
        Pinball(tmp_path / "mine.cfg")


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "wide.cfg").write_text(EMPTY, encoding="utf-16")
    for name, cause in [("wide.cfg", "can't decode"), ("absent.cfg", "No such file")]:
        with pytest.raises(ValueError, match=f"{name} cannot be read as UTF-8 text: .*{cause}"):
            Pinball(tmp_path / name)


@given(st.integers(0, 2**32), st.integers(3, 9))
def test_starts_are_refused_where_matplotlib_finds_them_inside(seed, size):
    rng = np.random.default_rng(seed)
    start, corners = rng.uniform(0.3, 0.6, 2), rng.uniform(0, 0.8, (size, 2))
    text = EMPTY.replace("0.1 0.1", f"{start[0]} {start[1]}") + f"polygon {' '.join(map(str, corners.flat))}"
    if Outline(corners).contains_point(start):
        with pytest.raises(ValueError, match="inside a polygon"):
            read_maze(text)
    else:
        assert np.array_equal(read_maze(text).polygons[0], corners)


def test_each_step_is_drawn_in_the_colour_of_its_option():
    states, unused = np.arange(16).reshape(4, 4) / 16, np.zeros(3)
    ax = plot_pinball(
        OURS, Trajectory(states, unused, np.array([2, 0, 2]), unused, unused), Figure().subplots()
    )
    drawn = {to_hex(c.get_color()[0]): np.array(c.get_segments()).tolist() for c in ax.collections[1:]}
    moves = [states[t : t + 2, :2].tolist() for t in range(3)]
    assert drawn == {to_hex(OPTION_COLOURS[0]): [moves[1]], to_hex(OPTION_COLOURS[2]): [moves[0], moves[2]]}
