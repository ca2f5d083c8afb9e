"""Runs impala and its peers in turn. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import functools
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import candidates
import measures
import summary
import watch
from candidates import CORES, Candidate, Candidates
from measures import Results

Measure = Callable[[Candidate, int], Results]
Workloads = dict[str, Candidates]  # Atari has one for each game, and any other task has one.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("mode", choices=["compare", "tune"], help="tune: only the peers' rates")
    add("task", choices=["atari", "cartpole", "lstm", "pendulum"])
    add("peers", nargs="*", help="from candidates.py; by default, all other frameworks")
    add("--games", nargs="+", default=["pong"], help="as ALE names its ROMs")
    add("--train-steps", type=int, default=0, help="of impala's policy for each game, beforehand")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for impala")
    add("--avx512", choices=["on", "off"], default="on", help="off holds every candidate to AVX2")
    add("--rounds", type=int, default=1)
    add("--warm-up", type=int, default=3200, help="steps before a rate's window")
    add("--seconds", type=float, default=15, help="the least length of that window")
    add("--results", type=Path, required=True, help="a file that gets a line of JSON for each run")
    args = parser.parse_args()
    if args.rounds < 1 or not args.seconds > 0 or args.train_steps < 0:
        parser.error("--rounds and --seconds must be above 0, and --train-steps 0 or more")
    return args


def workloads_of(args: argparse.Namespace) -> Workloads:
    if args.task == "atari":
        return {game: candidates.atari(args.set, game, args.train_steps) for game in args.games}
    if args.task == "cartpole":
        return {args.task: candidates.cartpole(args.set)}
    if args.task == "lstm":
        return {args.task: candidates.lstm(args.set)}
    return {args.task: candidates.pendulum(args.set, args.avx512)}


def measure_of(args: argparse.Namespace) -> Measure:
    if args.task == "pendulum":
        return measures.cpu_time
    if args.task == "cartpole" and args.mode == "compare":
        return measures.solve
    return functools.partial(measures.rate, warm_up=args.warm_up, seconds=args.seconds)


def choose_peers(wanted: list[str], known: Candidates) -> list[str]:
    """Returns those that are installed, and names the others."""
    peers = [name for name in known if name != "impala"]
    for name in wanted:
        if name not in peers:
            sys.exit(f"this task has no peer {name!r}: choose from {', '.join(peers)}")
    chosen = []
    for name in wanted or [name for name in peers if name not in candidates.OUR_OWN]:
        installation = known[name].installation
        if installation is None or installation.result.exists():
            chosen.append(name)
        elif log := watch.read_text(installation.log):
            print(f"{name} was not tried, since its installation failed:\n{log[-2000:]}")
        else:
            print(f"{name} was not tried, since `make small-peers-tools` has not installed it")
    return chosen


def prepare(workloads: Workloads, names: list[str]) -> None:
    for title, known in workloads.items():
        for name in names:
            if command := known[name].preparation:
                print(f"preparing {name} for {title}", flush=True)
                ended = subprocess.run(command, capture_output=True, text=True)
                if ended.returncode != 0:
                    raise watch.Failed(f"{ended.stderr[-4000:]}\n{' '.join(command)}: it failed")


def turns(titles: list[str], names: list[str], rounds: int) -> Iterator[tuple[int, str, str]]:
    """Yields a seed, a workload and a candidate. Round n has seed n, and goes through every
    workload. The candidates' order rotates, so that none always goes first.
    """
    for n in range(rounds):
        for index, title in enumerate(titles):
            first = (n + index) % len(names)
            for name in names[first:] + names[:first]:
                yield n + 1, title, name


def cpu_name() -> str:
    """A virtual machine's CPU may have no more of a name than Xeon, so the model is added."""
    fields = dict(re.findall(r"^(.+?)\t+: (.*)$", watch.read_text("/proc/cpuinfo"), re.MULTILINE))
    return f"{fields.get('model name', 'an unnamed CPU')} (model {fields.get('model', 'unknown')})"


def record(path: Path, run: dict[str, object], results: Results) -> None:
    finite = {key: value if math.isfinite(value) else None for key, value in results.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps({**run, **finite}, ensure_ascii=False), file=file)


def run_rounds(
    args: argparse.Namespace, workloads: Workloads, names: list[str]
) -> dict[str, summary.Rounds]:
    """Prints and records each result as it comes."""
    measure = measure_of(args)
    conditions = {
        "began": time.strftime("%Y-%m-%dT%H:%M:%S"),
        "cpu": cpu_name(),
        "cores": CORES,
        "avx512": args.avx512,
        "set": args.set,
    }
    results: dict[str, summary.Rounds] = {
        title: {name: [] for name in names} for title in workloads
    }
    for turn, (seed, title, name) in enumerate(turns(list(workloads), names, args.rounds)):
        measured = measure(workloads[title][name], seed)
        results[title][name].append(measured)
        if turn == 0:
            summary.row("round", measured)
        summary.row(f"{seed} {title} {name}", map(summary.number, measured.values()))
        run = {**conditions, "round": seed, "workload": title, "candidate": name}
        record(args.results, run, measured)
    return results


def main() -> None:
    args = parse_arguments()
    # Either signal ends the run that is going on. A shell's background job starts with SIGINT
    # ignored, which the candidates would inherit.
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda number, _: sys.exit(128 + number))
    if args.avx512 == "off":
        os.environ.update(candidates.WITHOUT_AVX512)

    vectors = ", with AVX-512 turned off" if args.avx512 == "off" else ""
    print(f"\n{args.task}, on {CORES} cores of {cpu_name()}{vectors}")
    workloads = workloads_of(args)
    names = choose_peers(args.peers, next(iter(workloads.values())))
    if not names:
        return
    if args.mode == "compare":
        names = ["impala", *names]
    try:
        prepare(workloads, names)
        results = run_rounds(args, workloads, names)
    except watch.Failed as failure:
        sys.exit(str(failure))
    if args.mode == "compare":
        for title, rounds in results.items():
            summary.print_workload(title, rounds)
        if len(results) > 1:
            summary.print_suite(results)


if __name__ == "__main__":
    main()
