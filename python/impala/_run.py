"""A run's folder, and the commands that use one."""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import _policy
from ._arguments import Settings, StrPath, assignments, expand_home, flags
from ._errors import Error, UsageError
from ._process import call, json_of, log


class Run:
    """The run in a folder, which may be in progress. Each attribute reads its file anew."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).expanduser().absolute()
        if not (self.folder / "config.hcl").is_file():
            raise UsageError(f"{self.folder} is not a run's folder: it has no config.hcl")

    def __repr__(self) -> str:
        return f"impala.Run({str(self.folder)!r})"

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, nested in blocks. A block's label is its "kind"."""
        return read_object(self.folder / "config.json", "an earlier release trained this run")

    @property
    def summary(self) -> dict[str, Any]:
        """The last metrics, and the "status" with which the run ended."""
        return read_object(self.folder / "summary.json", "the run is in progress, or was killed")

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """The metrics of each metrics.every so far."""
        return read_lines(self.folder / "metrics.jsonl")

    @property
    def evaluations(self) -> list[dict[str, Any]]:
        """The results of each evaluation.every so far."""
        return read_lines(self.folder / "evaluations.jsonl")

    def evaluate(
        self,
        episodes: int | None = None,
        *,
        best: bool = False,
        greedy: bool = False,
        held_out: bool = False,
        task: str | None = None,
        opponent: StrPath | None = None,
        gif: StrPath | None = None,
        gif_episodes: int | None = None,
        mp4: StrPath | None = None,
        mp4_episodes: int | None = None,
        cpus: int | None = None,
        set: Settings | None = None,
    ) -> dict[str, Any]:
        """Plays whole episodes, and returns "return_mean" and the rest of impala eval --json.

        It takes the newest checkpoint or the best one, and samples actions unless it is greedy.
        held_out plays in the evaluation block's env. In a game, opponent is "random" or a run.
        """
        options = flags(
            episodes=episodes,
            best=best,
            greedy=greedy,
            held_out=held_out,
            task=task,
            opponent=expand_home(opponent),
            gif=expand_home(gif),
            gif_episodes=gif_episodes,
            mp4=expand_home(mp4),
            mp4_episodes=mp4_episodes,
            cpus=cpus,
            set=assignments(set),
        )
        return json_of("eval", str(self.folder), *options)

    def export(
        self,
        out: StrPath,
        *,
        best: bool = False,
        episodes: int | None = None,
        set: Settings | None = None,
    ) -> None:
        """Writes the policy into a folder, as ONNX with a policy.py that needs no impala.

        It warns if the greedy and the sampled policy score far apart. episodes=0 skips that.
        """
        options = flags(out=expand_home(out), best=best, episodes=episodes, set=assignments(set))
        call("export", str(self.folder), *options)

    def policy(
        self,
        *,
        best: bool = False,
        greedy: bool = True,
        seed: int | None = None,
        task: str | None = None,
        agent: object = None,
        set: Settings | None = None,
    ) -> _policy.Policy:
        """Exports the policy and loads it, which needs NumPy and onnxruntime.

        It takes the likeliest action or, if it is not greedy, samples one with the seed. Name the
        task or the agent that it plays, if the run had several.
        """
        _policy.require_packages()
        with TemporaryDirectory(prefix="impala-policy-") as folder:
            self.export(folder, best=best, episodes=None if greedy else 0, set=set)
            return _policy.load(Path(folder), greedy=greedy, seed=seed, task=task, agent=agent)


def read_object(file: Path, why_missing: str) -> dict[str, Any]:
    try:
        result: dict[str, Any] = json.loads(file.read_bytes())
    except FileNotFoundError:
        raise Error(f"there is no {file}: {why_missing}") from None
    except ValueError as error:
        raise Error(f"{file} is damaged: {error}") from None
    return result


def read_lines(file: Path) -> list[dict[str, Any]]:
    """Passes over a damaged line with a warning, and in silence over one that is being written."""
    if not file.exists():
        return []
    records = []
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                records.append(json.loads(line))
            except ValueError:
                if line.strip() and line.endswith("\n"):
                    log.warning("%s:%d is damaged, and is passed over", file, number)
    return records
