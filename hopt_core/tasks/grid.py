"""Grid worlds drawn as text, the four rooms among them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hopt_core.foundation.checks import Count, Discount, Fraction, Index, checked
from hopt_core.foundation.memory import require_memory
from hopt_core.foundation.records import Integers, fixed
from hopt_core.tasks.finite import Distributions, FiniteMDP
from hopt_core.tasks.maps import read_map, read_text
from hopt_core.tasks.tables import paid_on_entering
from hopt_core.tasks.task import Task

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
Slip = Literal["neighbour", "direction", "second_move"]

FOUR_ROOMS = """
#############
#.....#.....#
#.....#.....#
#...........#
#.....#.....#
#.....#.....#
##.####.....#
#.....###G###
#.....#MMMMM#
#.....#MMMMM#
#......MMMMM#
#.....#MMMMM#
#############
"""


class GridWorld(Task):
    """Walk to a goal for a reward of 1. Free cells are numbered by rows; the actions are up, down, left and right.

    - `layout`: the map, as lines of text. `#` is a wall, `.` a free cell, `G` a goal, `S` a start (with none,
      any cell but a goal) and `M` a cell that the goal may move to.
    - `slip`: what happens with `slip_probability`. The move is replaced by one to a random free "neighbour"
      (OC's text), replaced by one in another "direction" (SPS), or followed by a "second_move" to a random free
      neighbour (the OC authors' program).
    - `move_goal_at`: the episode at which the goal moves to a cell `M`, which each run draws for itself.
    - `discount`, `horizon`: γ, and the number of steps after which an episode is cut.
    - `legend`: what other symbols stand for, such as `{"w": "#"}`.
    """

    compiled = True
    actions = len(MOVES)
    layout = fixed()
    slip = fixed()
    slip_probability = fixed()
    legend = fixed()
    move_goal_at = fixed()
    transitions = fixed()

    @checked
    def __init__(
        self,
        layout: str,
        slip: Slip = "neighbour",
        slip_probability: Fraction = 1 / 3,
        move_goal_at: Index | None = None,
        discount: Discount = 0.99,
        horizon: Count = 1000,
        legend: Mapping[str, str] | None = None,
    ) -> None:
        require_memory(f"A map of {len(layout):,} characters", 400.0 * len(layout))
        self.layout = layout
        self.slip = slip
        self.slip_probability = slip_probability
        self.legend = legend
        symbols = read_map(layout, legend or {})
        marks = symbols[symbols != "#"]
        self.symbols = symbols.view(np.uint32)  # code points, since compiled code has no strings
        self.cells = np.argwhere(symbols != "#")  # [state] → (row, column)
        self.states = len(self.cells)
        self.discount = discount
        self.horizon = horizon
        self.goal = np.flatnonzero(marks == "G")
        self.first_goal = int(self.goal[0])
        self.moved_goal = self.first_goal
        self.other_goals = np.isin(np.arange(self.states), self.goal[1:])  # flags, since these never move
        self.goal_choices = np.flatnonzero(marks == "M")
        self.move_goal_at = -1 if move_goal_at is None else move_goal_at
        self.starts = np.flatnonzero(marks == "S") if "S" in marks else np.arange(self.states)
        self.transitions = _transitions(self.neighbours(), slip, slip_probability)
        self.successors = Distributions(self.transitions)
        if move_goal_at is not None and "M" not in marks:
            raise ValueError("move_goal_at needs cells marked M in the map, for the goal to move to")
        if move_goal_at is not None and len(self.goal) > 1:
            raise ValueError(f"move_goal_at needs a map with one goal G, but it has {len(self.goal)}")
        self._check_connected()

    @staticmethod
    def from_file(path: str | Path, **settings: Any) -> "GridWorld":
        """The grid whose map is in a UTF-8 text file. `settings` are the other arguments of `GridWorld`."""
        return GridWorld(read_text(path), **settings)

    def is_goal(self, state: int) -> bool:
        """Whether the cell is a goal at present."""
        return (state == self.goal[0]) | self.other_goals[state]

    def reset(self, rng: np.random.Generator) -> int:
        """Any start alike, unless it is a goal."""
        while True:
            state = self.starts[int(rng.random() * len(self.starts))]
            if not self.is_goal(state):
                return state

    def step(self, state: int, action: int, rng: np.random.Generator) -> tuple[int, float, bool]:
        """(s′, r, whether s′ is a goal), where r is 1 on entering a goal and otherwise 0."""
        entered = self.successors.draw(state * self.actions + action, rng)
        arrived = self.is_goal(entered)
        return entered, 1.0 if arrived else 0.0, arrived

    def for_run(self, rng: np.random.Generator) -> Self:
        """A copy that has drawn the cell which its goal will move to."""
        task = self.copy()
        if len(self.goal_choices):
            task.moved_goal = int(rng.choice(self.goal_choices))
        return task

    def begin_episode(self, episode: int) -> None:
        """Put the goal where it is in this episode."""
        has_moved = 0 <= self.move_goal_at <= episode
        self.goal[0] = self.moved_goal if has_moved else self.first_goal

    def mdp(self, goal: int | None = None) -> FiniteMDP:
        """The tables with the cell `goal` as the one goal, or by default with the present goals."""
        terminal = np.isin(np.arange(self.states), self.goal if goal is None else goal)
        start = np.isin(np.arange(self.states), self.starts) & ~terminal
        if not (terminal.any() and start.any()):
            raise ValueError(f"goal={goal} must be a cell below {self.states}, and not the only start")
        rewards = paid_on_entering(self.transitions, terminal)
        return FiniteMDP(
            self.transitions, rewards, self.discount, start / start.sum(), terminal, self.horizon
        )

    def neighbours(self) -> Integers:
        """[s, a]: the cell that a move without a slip leads to."""
        numbers = np.full(np.add(self.symbols.shape, 1), -1)  # the extra row and column wall the map in
        numbers[*self.cells.T] = np.arange(self.states)
        beside = np.stack([numbers[*(self.cells + move).T] for move in MOVES.values()], axis=1)
        return np.where(beside < 0, np.arange(self.states)[:, None], beside)

    def _check_connected(self) -> None:
        origins = np.repeat(np.arange(self.states), self.actions)
        links = sparse.csr_array((np.ones(len(origins)), (origins, self.neighbours().ravel())))
        _, region = connected_components(links)
        needed = np.concatenate([self.starts, self.goal_choices])
        cut_off = needed[~np.isin(region[needed], region[self.goal])]
        if len(cut_off):
            row, column = self.cells[cut_off[0]] + 1
            raise ValueError(f"map row {row}, column {column}: no path leads from there to a goal")


class FourRooms(GridWorld):
    """OC's four rooms, with 104 cells. The goal is the east doorway, and later a random cell of the lower right room.

    The goal moves at episode `move_goal_at`, or never if that is None. A move slips with probability ⅓.
    `slip`, `discount` and `horizon` are those of `GridWorld`.
    """

    compiled = True

    @checked
    def __init__(
        self,
        slip: Slip = "neighbour",
        move_goal_at: Index | None = 1000,
        discount: Discount = 0.99,
        horizon: Count = 1000,
    ) -> None:
        super().__init__(FOUR_ROOMS, slip, 1 / 3, move_goal_at, discount, horizon)

    def published_settings(self, method: str) -> dict[str, Any]:
        """The temperature is OC's, and the step sizes are those of its authors' program."""
        sarsa = {"selection": "boltzmann", "temperature": 0.001, "critic_step": 0.5}
        option_critic = sarsa | {"action_values": "learned", "step_size": 0.25, "termination_step": 0.25}
        return {"sarsa": sarsa, "option-critic": option_critic}.get(method, {})


def _outcomes(
    beside: Integers, state: int, action: int, slip: Slip, chance: float
) -> Iterator[tuple[int, float]]:
    """Each cell that a move can end in, with its probability."""
    intended = beside[state, action]
    slips = _slips(beside, state, action, slip) or [intended]
    yield intended, 1 - chance
    for cell in slips:
        yield cell, chance / len(slips)


def _slips(beside: Integers, state: int, action: int, slip: Slip) -> list[int]:
    """The cells that a slip may lead to, each as likely as the others."""
    if slip == "neighbour":
        return [cell for cell in beside[state] if cell != state]
    if slip == "direction":
        return [cell for other, cell in enumerate(beside[state]) if other != action]
    intended = beside[state, action]
    if intended == state:  # no second move follows one into a wall
        return []
    return [cell for cell in beside[intended] if cell != intended]


def _transitions(beside: Integers, slip: Slip, chance: float) -> sparse.csr_array:
    entries = []
    for row, (state, action) in enumerate(np.ndindex(beside.shape)):
        for cell, probability in _outcomes(beside, state, action, slip, chance):
            entries.append((row, cell, probability))
    rows, cells, probabilities = zip(*entries)
    return sparse.csr_array((probabilities, (rows, cells)), shape=(beside.size, len(beside)))
