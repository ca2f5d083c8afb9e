"""Checks the harness on stand-ins whose memory and progress are known."""

import math
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
import measures
import watch
from candidates import Candidate

# Two processes share 64 MiB. One is a daemon, with 64 MiB more, that ignores the interrupt.
TREE = """
import os, signal, time
shared = b"s" * (64 << 20)
ready, say = os.pipe()
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    own = b"o" * (64 << 20)
    os.write(say, b"%d" % os.getpid())
    time.sleep(600)
daemon = int(os.read(ready, 20))
os.wait()
for steps in range(1, 10_000):
    report(out, steps, episodes=daemon)
    time.sleep(0.05)
"""


def stand_in(source):
    start = "import pathlib; from progress import report; out = pathlib.Path('{out}')\n"
    return Candidate([sys.executable, "-c", start + source], {"PYTHONPATH": sys.path[-1]})


watch.GRACE, watch.READING_SHARE = 0, math.inf
run = watch.run(stand_in(TREE), 1, lambda samples: len({sample.seconds for sample in samples}) > 2)
assert 128 <= run.peak_bytes / measures.MIB < 180, run.peak_bytes
assert not os.path.exists(f"/proc/{run.samples[0].episodes}"), "the daemon is left"

lines = "report(out, 10, 99, 500); report(out, 20, 100, 474); report(out, 30, 100, 470 + {seed})"
assert measures.solve(stand_in(lines), 5)["steps to 475"] == 30
assert measures.solve(stand_in(lines), 4)["seconds to 475"] == math.inf

try:
    measures.solve(stand_in("report(out, 10); raise SystemExit('out of' + ' order')"), 1)
except watch.Failed as failure:
    assert "out of order" in str(failure), failure
else:
    sys.exit("a run that failed was measured")

# The CPU time includes that of an orphan, and not that of an earlier run.
BUSY = """
import os, time
ended, alive = os.pipe()
if not os.fork():
    if not os.fork():
        while time.process_time() < 0.5:
            pass
    os._exit(0)
os.close(alive)
os.read(ended, 1)
report(out, 10, 100, -150)
"""
busy = measures.cpu_time(stand_in(BUSY), 1)
idle = measures.cpu_time(stand_in("report(out, 10, 100, -150)"), 1)
assert idle["CPU seconds"] < 0.5 <= busy["CPU seconds"], (idle, busy)
