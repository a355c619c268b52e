"""Read a pinball maze. Lengths are in sides of the unit square, and `#` begins a comment.

ball r
target x y r
start x y [x y …]
polygon x y x y x y [x y …]     (any number of these)
"""

from typing import NamedTuple

import numpy as np

from hopt_core.foundation.checks import unknown
from hopt_core.foundation.records import Floats

FORMS = {"ball": "r", "target": "x y r", "start": "x y [x y …]", "polygon": "x y x y x y [x y …]"}


class Maze(NamedTuple):
    radius: float  # of the ball
    target: tuple[float, float, float]  # x, y and radius
    starts: Floats  # [start, coordinate]
    polygons: list[Floats]  # each [corner, coordinate]


class Line(NamedTuple):
    place: str
    keyword: str
    numbers: Floats


def read_maze(text: str, source: str = "maze") -> Maze:
    """The maze that a text describes. An error names the `source`, the line and the cause."""
    rows = enumerate((row.partition("#")[0].split() for row in text.splitlines()), 1)
    lines = [_read_line(f"{source}, line {number}", *words) for number, words in rows if words]
    ball, target, start = (_only(keyword, lines, source) for keyword in ("ball", "target", "start"))
    polygons, starts = (
        [_corners(line) for line in lines if line.keyword == "polygon"],
        start.numbers.reshape(-1, 2),
    )
    for line, point in [(target, target.numbers[:2]), *((start, point) for point in starts)]:
        if any(_inside(point, corners) for corners in polygons):
            raise ValueError(f"{line.place}: the {line.keyword} {point.tolist()} is inside a polygon")
    x, y, target_radius = target.numbers.tolist()
    return Maze(ball.numbers.item(), (x, y, target_radius), starts, polygons)


def _read_line(place: str, keyword: str, *words: str) -> Line:
    keyword = keyword.lower()
    if keyword not in FORMS:
        raise ValueError(f"{place}: {unknown('keyword', keyword[:40], FORMS)}")
    numbers = np.array([_read_number(place, word) for word in words])
    needed, more = FORMS[keyword].partition("[")[::2]
    spare = len(numbers) - len(needed.split())
    if spare < 0 or (spare % 2 if more else spare):
        raise ValueError(
            f"{place}: expected `{keyword} {FORMS[keyword]}`, but found {len(numbers)} number(s)"
        )
    if needed.endswith("r") and not 0 < numbers[-1] < 0.5:
        raise ValueError(f"{place}: the radius {words[-1]} must be above 0 and below 0.5")
    return Line(place, keyword, numbers)


def _read_number(place: str, word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        raise ValueError(f"{place}: {word!r} is not a number; write like 0.25, with spaces between") from None
    if not 0 <= number <= 1:
        raise ValueError(f"{place}: {word} is not between 0 and 1; the table is the unit square")
    return number


def _only(keyword: str, lines: list[Line], source: str) -> Line:
    found = [line for line in lines if line.keyword == keyword]
    if not found:
        raise ValueError(f"{source}: the line `{keyword} {FORMS[keyword]}` is missing")
    if len(found) > 1:
        raise ValueError(f"{found[1].place}: a second `{keyword}` line; a maze has one")
    return found[0]


def _corners(line: Line) -> Floats:
    """Less any corner that repeats the next, as the last does when an outline is written closed."""
    corners = line.numbers.reshape(-1, 2)
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if len(corners) < 3:
        raise ValueError(f"{line.place}: a polygon needs three different corners")
    return corners


def _inside(point: Floats, corners: Floats) -> bool:
    """Whether a ray to the right from the point crosses an odd number of edges."""
    (x, y), (next_x, next_y) = (corners - point).T, (np.roll(corners, -1, axis=0) - point).T
    crossing = ((y > 0) != (next_y > 0)) & ((x * next_y > next_x * y) == (next_y > y))
    return bool(crossing.sum() % 2)
