"""Squares of the map. A square is `y * WIDTH + x`, which keeps path-finding quick."""

from typing import Literal

WIDTH, HEIGHT = 80, 21
SQUARES = WIDTH * HEIGHT
MAP_TOP = 1  # the screen row of y = 0

Compass = Literal["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"]
OFFSETS: dict[str, tuple[int, int]] = {
    "north": (0, -1),
    "northeast": (1, -1),
    "east": (1, 0),
    "southeast": (1, 1),
    "south": (0, 1),
    "southwest": (-1, 1),
    "west": (-1, 0),
    "northwest": (-1, -1),
}
DIRECTION_KEYS = {**dict(zip(OFFSETS, "kulnjbhy", strict=True)), "up": "<", "down": ">", "self": "."}
_DIRECTIONS = {offset: name for name, offset in OFFSETS.items()}


def square(x: int, y: int) -> int:
    return y * WIDTH + x


def xy(at: int) -> tuple[int, int]:
    return at % WIDTH, at // WIDTH


def label(at: int) -> str:
    return f"({at % WIDTH},{at // WIDTH})"


def inside(x: int, y: int) -> bool:
    return 0 <= x < WIDTH - 1 and 0 <= y < HEIGHT


def distance(a: int, b: int) -> int:
    return max(abs(a % WIDTH - b % WIDTH), abs(a // WIDTH - b // WIDTH))


def beside(at: int, direction: str) -> int | None:
    (x, y), (dx, dy) = xy(at), OFFSETS[direction]
    return square(x + dx, y + dy) if inside(x + dx, y + dy) else None


def direction_to(a: int, b: int) -> str:
    """The compass direction in which another square lies."""
    (ax, ay), (bx, by) = xy(a), xy(b)
    return _DIRECTIONS[(bx > ax) - (bx < ax), (by > ay) - (by < ay)]


def key_to(a: int, b: int) -> str:
    return DIRECTION_KEYS[direction_to(a, b)]


def _around(directions: tuple[str, ...]) -> tuple[tuple[int, ...], ...]:
    offsets = [OFFSETS[name] for name in directions]
    return tuple(
        tuple(square(x + dx, y + dy) for dx, dy in offsets if inside(x + dx, y + dy))
        for y in range(HEIGHT)
        for x in range(WIDTH)
    )


STRAIGHT = _around(("north", "east", "south", "west"))
DIAGONAL = _around(("northeast", "southeast", "southwest", "northwest"))
AROUND = tuple(straight + diagonal for straight, diagonal in zip(STRAIGHT, DIAGONAL, strict=True))
