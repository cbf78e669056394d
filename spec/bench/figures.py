"""Paired rounds, the ratios that come of them, and the tables that show those."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import TypeVar

Figure = TypeVar("Figure")
LEAST_ROUNDS = 6  # Fewer have no 95% interval.


def in_rounds(names: Sequence[str], rounds: int, take: Callable[[str], Figure]) -> dict[str, list[Figure]]:
    """Each round starts with another name, and every other pass goes backwards, so that neither drift nor the
    run before favours one."""
    taken: dict[str, list[Figure]] = {name: [] for name in names}
    for number in range(rounds):
        passes, start = divmod(number, len(names))
        step = -1 if passes % 2 else 1
        for place in range(len(names)):
            name = names[(start + step * place) % len(names)]
            taken[name].append(take(name))
    return taken


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """The sign test's 95% interval, which assumes nothing about the shape of the noise."""
    ordered, count = sorted(values), len(values)
    left_out = 0
    while 2 * sum(math.comb(count, below) for below in range(left_out + 2)) <= 0.05 * 2**count:
        left_out += 1
    return ordered[left_out], ordered[count - 1 - left_out]


def ratio(tops: Sequence[float], bottoms: Sequence[float]) -> str:
    """Round by round: the median, then its interval."""
    ratios = [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]
    low, high = median_interval(ratios)
    return f"{statistics.median(ratios):.2f} ({low:.2f}-{high:.2f})"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")
