"""The pinball task of Konidaris & Barto (2009), on which OC tries linear function approximation."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from hopt_core.foundation.checks import Count, Discount, checked
from hopt_core.foundation.records import fixed
from hopt_core.tasks.maze import read_maze
from hopt_core.tasks.task import Task

OUR_MAZE = Path(__file__).with_name("pinball_maze.txt")
TABLE = np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
PUSHES = ((0.2, 0.0), (0.0, 0.2), (-0.2, 0.0), (0.0, -0.2), (0.0, 0.0))
COSTS = (5.0, 5.0, 5.0, 5.0, 1.0)
PRIZE = 10_000.0
MAX_SPEED = 2.0  # along each axis, in ball radii per step
SUBSTEPS = 20
DRAG = 0.995
GRAZING = math.cos(math.pi / 1.99)  # the ball hits what lies at most this angle from its heading

State = tuple[float, float, float, float]


class Pinball(Task):
    """Push a ball to the target, past polygons that it bounces off (Konidaris & Barto, 2009).

    The state is (x, y, ẋ, ẏ). Actions 0–3 push right, up, left and down, and cost 5; action 4 waits, and costs 1.
    The target pays 10,000. The sides of the unit square are always walls.

    - `maze`: the path of a file, or its text, with the lines `ball r`, `target x y r`, `start x y …` and any
      number of `polygon x y x y x y …`. Without it, the maze is our own.
    - `discount`, `horizon`: γ, and the number of steps after which an episode is cut.
    """

    compiled = True
    maze = fixed()
    polygons = fixed()
    low = (0.0, 0.0, -MAX_SPEED, -MAX_SPEED)
    high = (1.0, 1.0, MAX_SPEED, MAX_SPEED)
    actions = len(PUSHES)

    @checked
    def __init__(
        self, maze: str | Path | None = None, discount: Discount = 0.99, horizon: Count = 10_000
    ) -> None:
        text, source = _text_of(maze or OUR_MAZE)
        self._call = ((text, discount, horizon), {})  # so that a saved result does not need the file
        self.maze = text
        self.radius, self.target, self.starts, self.polygons = read_maze(text, source)
        self.discount = discount
        self.horizon = horizon
        outlines = [*self.polygons, TABLE]
        self.owners = np.repeat(np.arange(len(outlines)), [len(corners) for corners in outlines])  # by edge
        origins = np.concatenate(outlines)
        spans = np.concatenate([np.roll(corners, -1, axis=0) for corners in outlines]) - origins
        lengths = np.hypot(*spans.T)
        self.edges = np.column_stack([origins, spans / lengths[:, None], lengths])  # x, y, direction, length
        self.nearby = np.zeros(len(self.edges), np.uint64)

    def reset(self, rng: np.random.Generator) -> State:
        """The ball at rest, at any of the maze's starts alike."""
        start = int(rng.random() * len(self.starts))
        return self.starts[start, 0], self.starts[start, 1], 0.0, 0.0

    def step(self, state: State, action: int, rng: np.random.Generator) -> tuple[State, float, bool]:
        """(s′, r, whether the target was reached): a push, 20 short moves with their bounces, and then drag."""
        x, y, vx, vy = state
        vx = min(max(vx + PUSHES[action][0], -MAX_SPEED), MAX_SPEED)
        vy = min(max(vy + PUSHES[action][1], -MAX_SPEED), MAX_SPEED)
        speed = math.sqrt(vx * vx + vy * vy)
        tick = self.radius / SUBSTEPS
        reach = self.radius + (SUBSTEPS + 1) * tick * speed  # a bounce keeps the speed
        nearby = self.find_nearby(x, y, reach)
        target_x, target_y, target_radius = self.target
        for substep in range(SUBSTEPS):
            x += vx * tick
            y += vy * tick
            vx, vy, one_polygon = self.bounce(x, y, vx, vy, speed, nearby)
            if one_polygon and substep == SUBSTEPS - 1:
                x += vx * tick
                y += vy * tick
            if (x - target_x) ** 2 + (y - target_y) ** 2 < target_radius**2:
                return (x, y, vx, vy), PRIZE, True
        return (x, y, DRAG * vx, DRAG * vy), -COSTS[action], False

    def state_bounds(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """(low, high) that no state passes. A bounce may turn the speed along both axes into speed along one."""
        speed = math.sqrt(2) * MAX_SPEED
        return (0.0, 0.0, -speed, -speed), (1.0, 1.0, speed, speed)

    def published_settings(self, method: str) -> dict[str, Any]:
        """The step sizes and ε are OC's. It gives no temperature."""
        choices = {"selection": "epsilon_greedy", "epsilon": 0.01, "temperature": 100}
        steps = {"action_values": "estimated", "critic_step": 0.01, "step_size": 0.001}
        return choices | steps if method == "option-critic" else {}

    def find_nearby(self, x: float, y: float, reach: float) -> int:
        """Put the edges within reach first in `nearby`, and count them. The substeps look at no others."""
        count = 0
        for edge in range(len(self.edges)):
            dx, dy = self.towards(edge, x, y)
            self.nearby[count] = edge
            count += dx * dx + dy * dy <= reach * reach
        return count

    def towards(self, edge: int, x: float, y: float) -> tuple[float, float]:
        """The vector from (x, y) to the nearest point of an edge."""
        dx = self.edges[edge, 0] - x
        dy = self.edges[edge, 1] - y
        ux, uy = self.edges[edge, 2], self.edges[edge, 3]
        along = min(max(-dx * ux - dy * uy, 0.0), self.edges[edge, 4])
        return dx + along * ux, dy + along * uy

    def bounce(
        self, x: float, y: float, vx: float, vy: float, speed: float, nearby: int
    ) -> tuple[float, float, bool]:
        """v ← 2 (v·u) u − v if one edge, along u, is hit; v ← −v if several are. Also: was just one polygon hit?"""
        hits = 0
        first = np.uint64(0)  # of the edges hit
        last = first
        for k in range(nearby):
            dx, dy = self.towards(self.nearby[k], x, y)
            gap = dx * dx + dy * dy
            if gap <= self.radius**2 and dx * vx + dy * vy >= GRAZING * speed * math.sqrt(gap):
                last = self.nearby[k]
                if not hits:
                    first = last
                hits += 1
        if not hits:
            return vx, vy, False
        ux, uy = self.edges[first, 2], self.edges[first, 3]
        along = vx * ux + vy * uy if hits == 1 else 0.0
        one_polygon = self.owners[first] == self.owners[last]
        return 2 * along * ux - vx, 2 * along * uy - vy, one_polygon


def _text_of(maze: str | Path) -> tuple[str, str]:
    """The text of a maze that is given as text or as a path, and its name for messages."""
    if isinstance(maze, str) and "\n" in maze:
        return maze, "maze"
    try:
        return Path(maze).expanduser().read_text(encoding="utf-8-sig"), str(maze)
    except (OSError, UnicodeError) as error:
        raise ValueError(f"the maze {maze} cannot be read as UTF-8 text: {error}") from None
