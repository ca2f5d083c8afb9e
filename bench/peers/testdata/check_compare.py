"""Checks the order of the runs, and what is made of results that are known."""

import contextlib
import io
import json
import math
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
import candidates
import compare
import summary
from measures import MEMORY, RATE


def printed(function, *args):
    """Returns the function's result, and its output with single spaces."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        result = function(*args)
    return result, " ".join(output.getvalue().split())


def runs(heading, values, memory=100):
    return [{heading: value, MEMORY: memory} for value in values]


order = [f"{seed}{game}{name}" for seed, game, name in compare.turns(["p", "q"], ["A", "B"], 2)]
assert order == ["1pA", "1pB", "1qB", "1qA", "2pB", "2pA", "2qA", "2qB"], order

# Less time is better, and a round that never finished has no ratio.
times = {"impala": runs("seconds", [1, 2, 4]), "peer": runs("seconds", [30, 40, math.inf])}
assert summary.lead(times, "peer", "seconds") == (20, [30, 20])

games = {
    "flat": {"impala": runs(RATE, [80, 80]), "peer": runs(RATE, [10, 10], memory=400)},
    "busy": {"impala": runs(RATE, [10, 30]), "peer": runs(RATE, [10, 10], memory=900)},
}
_, table = printed(summary.print_suite, games)
assert "impala 40.00 20.00 on busy" in table, table
assert "peer 4.00 (2.83 to 4.90) 2.00 on busy" in table, table
assert "peer 6.00 (6.00 to 6.00) 4.00 on flat" in table, table

# Every candidate plays the game, and impala starts from the policy that was prepared for it.
atari = candidates.atari([], "enduro", 640)
for name, candidate in atari.items():
    assert any(word.endswith("game=enduro") for word in candidate.command), name
for name in "impala", candidates.RELEASE:
    (out,) = (word for word in atari[name].preparation if word.startswith("--out="))
    assert out.replace("--out=", "--set=init_from=") in atari[name].command, name

with tempfile.TemporaryDirectory() as folder:
    log, results = Path(folder, "log"), Path(folder, "results")
    log.write_text("no compiler")
    known = {
        "here": candidates.Candidate([], {}, installation=candidates.Installation(log, log)),
        "broken": candidates.Candidate([], {}, installation=candidates.Installation(results, log)),
    }
    chosen, message = printed(compare.choose_peers, [], known)
    assert chosen == ["here"], chosen
    assert message == "broken was not tried, since its installation failed: no compiler", message

    for seconds in 3, math.inf:
        compare.record(results, {"candidate": "here"}, {"seconds": seconds})
    assert [json.loads(line)["seconds"] for line in results.read_text().splitlines()] == [3, None]
