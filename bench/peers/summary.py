"""Prints the results of a comparison."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from measures import MEMORY, RATE, Results

Rounds = dict[str, list[Results]]  # of each candidate, on one workload


class Lead(NamedTuple):
    """How many times better impala is than a peer."""

    of_medians: float
    rounds: list[float]


def number(value: float) -> str:
    if math.isfinite(value):
        return f"{value:,.{0 if abs(value) >= 100 else 2}f}"
    return "never"


def with_range(middle: float, values: list[float]) -> str:
    return f"{number(middle)} ({number(min(values))} to {number(max(values))})"


def row(name: str, cells: Iterable[str]) -> None:
    print(f"{name:<28}" + "".join(f"{cell:>32}" for cell in cells), flush=True)


def column(rounds: list[Results], heading: str) -> list[float]:
    return [results[heading] for results in rounds]


def lead(rounds: Rounds, peer: str, heading: str) -> Lead | None:
    """It leaves out the rounds in which either never finished, and is None if that was most."""
    ours, theirs = column(rounds["impala"], heading), column(rounds[peer], heading)
    above, below = (ours, theirs) if heading == RATE else (theirs, ours)
    medians = statistics.median(above), statistics.median(below)
    if math.isinf(sum(medians)):
        return None
    ratios = [a / b for a, b in zip(above, below) if math.isfinite(a + b)]
    return Lead(medians[0] / medians[1], ratios)


def peers_of(rounds: Rounds) -> list[str]:
    return [name for name in rounds if name != "impala"]


def print_workload(title: str, rounds: Rounds) -> None:
    headings = list(rounds["impala"][0])
    print()
    row(f"{title}: median (range)", headings)
    for name, results in rounds.items():
        columns = [column(results, heading) for heading in headings]
        row(name, [with_range(statistics.median(values), values) for values in columns])
    row("impala against", ["times as fast", "times less memory"])
    for peer in peers_of(rounds):
        leads = [lead(rounds, peer, heading) for heading in (headings[0], MEMORY)]
        row(peer, [with_range(*found) if found else "none" for found in leads])


def suite_lead(games: dict[str, Rounds], peer: str, heading: str) -> list[str]:
    """Returns the geometric mean with its range over the rounds, and the game of the least lead."""
    leads = {game: found for game in games if (found := lead(games[game], peer, heading))}
    mean = statistics.geometric_mean(found.of_medians for found in leads.values())
    by_round = zip(*(found.rounds for found in leads.values()))
    least = min(leads, key=lambda game: leads[game].of_medians)
    return [
        with_range(mean, [statistics.geometric_mean(ratios) for ratios in by_round]),
        f"{number(leads[least].of_medians)} on {least}",
    ]


def print_suite(games: dict[str, Rounds]) -> None:
    any_game = next(iter(games.values()))
    print()
    row(f"all games: {RATE}", ["geometric mean", "slowest game"])
    for name in any_game:
        rates = {game: statistics.median(column(games[game][name], RATE)) for game in games}
        slowest = min(rates, key=rates.__getitem__)
        mean = statistics.geometric_mean(rates.values())
        row(name, [number(mean), f"{number(rates[slowest])} on {slowest}"])
    for heading, title in (RATE, "times as fast as"), (MEMORY, "times less memory than"):
        row(title, ["geometric mean (range)", "least"])
        for peer in peers_of(any_game):
            row(peer, suite_lead(games, peer, heading))
