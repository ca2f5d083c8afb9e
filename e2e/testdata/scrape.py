"""Compares a page of Prometheus's text, as its own client parses it, with a line of metrics."""

import json
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

TOTALS = "seconds steps frames updates episodes actor_restarts received_bytes sent_bytes"


def expected(line: dict, start: dict[str, float]) -> dict[tuple[str, ...], float]:
    _, part, memory = line.pop("unix_time"), line.pop("bottleneck"), line.pop("memory")
    want: dict[tuple[str, ...], float] = {}
    for key, value in line.items():
        if key in TOTALS.split():
            want["counter", f"impala_{key}_total"] = value - start[key]
            want["gauge", f"impala_run_{key}"] = value
        else:
            want["gauge", f"impala_{key}"] = value
    for name in ("learner", "network", "inference", "envs"):
        want["gauge", "impala_bottleneck", "part", name] = name == part
    for kind, roles in memory.items():
        for role, size in roles.items():
            want["gauge", f"impala_memory_{kind}_bytes", "role", role] = size
    return want


page, folder, resumed_steps = sys.argv[1:]
got = {
    (family.type, sample.name, *sum(sample.labels.items(), ())): sample.value
    for family in text_string_to_metric_families(page)
    for sample in family.samples
    if family.name.startswith("impala_") and family.documentation
}
lines = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
line = next(x for x in lines if x["seconds"] == got["gauge", "impala_run_seconds"])
# The counters are of this start, which has gone on from the newest checkpoint that there was.
start = {key: line[key] - got["counter", f"impala_{key}_total"] for key in TOTALS.split()}
if start["steps"] != int(resumed_steps):
    sys.exit(f"the counters start at {start}")
start["seconds"], got["counter", "impala_seconds_total"] = line["seconds"], 0  # it is rounded
want = expected(line, start)
if got != want:
    sys.exit(f"these differ: {sorted(got.items() ^ want.items())}")
