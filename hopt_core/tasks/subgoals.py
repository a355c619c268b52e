"""A grid's rooms and doorways, and the small task of leaving a room by one of them (SPS; LS §1)."""

import numpy as np
import scipy  # its submodules load on first use

from hopt_core.foundation.checks import checked
from hopt_core.foundation.records import Flags, Integers
from hopt_core.tasks.finite import FiniteMDP
from hopt_core.tasks.grid import GridWorld
from hopt_core.tasks.tables import paid_on_entering


class Subgoal(FiniteMDP):
    """Leave `room` [s] by `doorway`, starting anywhere in `initiation` [s]: the room and its other doorways.

    The task has the grid's states and moves. It pays 1 at the doorway, and ends outside the initiation set.
    """

    compiled = True

    def __init__(self, grid: GridWorld, room: Flags, doorway: int) -> None:
        states = np.arange(grid.states)
        self.room = room
        self.doorway = doorway
        beside_room = np.isin(states, grid.neighbours()[room])
        self.initiation = room | (beside_room & (states != doorway))
        rewards = paid_on_entering(grid.transitions, states == doorway)
        start = self.initiation / self.initiation.sum()
        super().__init__(grid.transitions, rewards, grid.discount, start, ~self.initiation, grid.horizon)


def find_doorways(grid: GridWorld) -> Integers:
    """The cells with walls on two opposite sides and free cells on the other two."""
    up, down, left, right = np.arange(grid.states) == grid.neighbours().T  # whether the move is blocked
    return np.flatnonzero((up == down) & (left == right) & (up != left))


def find_rooms(grid: GridWorld) -> Flags:
    """[room, s]: the pieces that the map falls into when its doorways are shut."""
    floor = np.zeros(grid.symbols.shape, bool)
    indoors = np.delete(grid.cells, find_doorways(grid), axis=0)
    floor[*indoors.T] = True
    labels, count = scipy.ndimage.label(floor)
    return labels[*grid.cells.T] == np.arange(1, count + 1)[:, None]


@checked
def doorway_subgoals(grid: GridWorld) -> list[Subgoal]:
    """For each doorway of each room of the grid, the task of leaving the room by it.

    Each is a `FiniteMDP` that pays 1 at its `doorway`. It also has flags over the states for its `room`, and for
    its `initiation` set: the room and its other doorways. The grid's own goal plays no part.
    """
    doorways = find_doorways(grid)
    subgoals = []
    for room in find_rooms(grid):
        exits = np.intersect1d(grid.neighbours()[room], doorways)
        subgoals += [Subgoal(grid, room, doorway) for doorway in exits.tolist()]
    if not subgoals:
        raise ValueError(
            "the map has no doorway: a cell between two walls that leads out of a room. "
            "primitive_options(grid.states, grid.actions) and blank_options(grid, 4) suit any map"
        )
    return subgoals
