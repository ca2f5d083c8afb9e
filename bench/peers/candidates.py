"""The command lines that can be compared. `make tune-peers` tries each of the peers'."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / ".tools"
IMPALA = HERE.parents[1] / "bin" / "impala"
RELEASE = "9699ed7"
OUR_OWN = ("float32", RELEASE)  # peers that are no other framework
CORES = len(os.sched_getaffinity(0))
TARGET = 475

# These hold impala, PyTorch, oneDNN and MKL to AVX2.
WITHOUT_AVX512 = {
    "GODEBUG": "cpu.avx512f=off",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


class Installation(NamedTuple):
    """Of a peer whose installation may have failed. mk/peers.mk writes both files."""

    result: Path
    log: Path


class Candidate(NamedTuple):
    command: list[str]  # In it, {out} stands for the run's folder and {seed} for its seed.
    variables: dict[str, str]
    preparation: list[str] | None = None  # a command that runs once, and is not measured
    installation: Installation | None = None


Candidates = dict[str, Candidate]


def train(program: Path, config: str | Path, settings: list[str]) -> list[str]:
    return [str(program), "train", "-c", str(config), *(f"--set={s}" for s in settings)]


def impala(config: str | Path, settings: list[str], program: Path = IMPALA) -> Candidate:
    return Candidate([*train(program, config, ["seed={seed}", *settings]), "--out={out}"], {})


def impala_atari(
    program: Path, config: str, settings: list[str], policy: Path, train_steps: int
) -> Candidate:
    """Its speed follows its policy, so it starts from one that is trained as `impala bench --suite`
    trains it. A policy that is there already is kept.
    """
    # The task is stated here, so that it stays the peers' if the config changes.
    settings = ["model.torso=nature", "learner.unroll=20", "learner.batch=32", *settings]
    measured = [*settings, "metrics.every=250ms"]
    if train_steps == 0:
        return impala(config, measured, program)
    training = train(program, config, [*settings, f"steps={train_steps}", "optimizer.anneal=false"])
    candidate = impala(config, [*measured, f"init_from={policy}"], program)
    return candidate._replace(preparation=[*training, f"--out={policy}", "--resume"])


def peer(
    script: str, flags: str, threads: int, keep_memory: bool = True, python: str = sys.executable
) -> Candidate:
    # An idle thread of OpenMP spins for 200 ms by default, on a core that the emulator needs.
    variables = {"OMP_NUM_THREADS": str(threads), "KMP_BLOCKTIME": "200us"}
    variables["WANDB_MODE"] = "disabled"  # Sample Factory brings its client.
    if keep_memory:
        # Or glibc returns each large tensor to the kernel, and faults its pages in again.
        variables |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}
    return Candidate([python, str(HERE / script), *flags.split()], variables)


def sf_async(game: str, workers: int, splits: int, games: int) -> Candidate:
    """The learner and inference have a process each, which Sample Factory holds to one thread."""
    flags = (
        f"--train_dir={{out}} --seed={{seed}} --game={game} --num_workers={workers} --games={games}"
        f" --num_envs_per_worker={splits} --worker_num_splits={splits}"
    )
    return peer("sf_atari.py", flags, threads=1)


def sf_serial(game: str, keep_memory: bool = True) -> Candidate:
    """One process, in which the emulator and PyTorch take turns on all cores."""
    flags = (
        f"--train_dir={{out}} --seed={{seed}} --game={game} --serial_mode=True --async_rl=False"
        " --num_workers=1 --num_envs_per_worker=1 --worker_num_splits=1 --games=32"
        f" --env_threads={CORES}"
    )
    return peer("sf_atari.py", flags, CORES, keep_memory)


def a2c(game: str, keep_memory: bool = True) -> Candidate:
    flags = f"--out={{out}} --game={game} --env-threads={CORES}"
    return peer("sb3_atari.py", flags, CORES, keep_memory)


def ppo(threads: int, flags: str = "") -> Candidate:
    flags += f" --out={{out}} --seed={{seed}} --target={TARGET}"
    return peer("sb3_cartpole.py", flags, threads)


def puffer(envs: int, microbatch: int = 32768) -> Candidate:
    home = TOOLS / "pufferlib"
    flags = f"--out={{out}} --seed={{seed}} --envs={envs} --microbatch={microbatch}"
    candidate = peer("puffer_cartpole.py", flags, CORES, python=str(home / "bin" / "python"))
    return candidate._replace(installation=Installation(home / "ready", TOOLS / "pufferlib.log"))


# Each function below returns the candidates of a task. The settings are the working tree's alone.


def atari(settings: list[str], game: str, train_steps: int) -> Candidates:
    def policy(name: str) -> Path:
        return TOOLS / "policies" / str(train_steps) / name / game

    released = TOOLS / "releases" / RELEASE / "impala"
    task = [f"env.game={game}"]

    def ours(*more: str) -> Candidate:
        given = [*task, *settings, *more]
        return impala_atari(IMPALA, "atari-throughput.hcl", given, policy("impala"), train_steps)

    return {
        "impala": ours(),
        "float32": ours("actors.precision=float32"),
        RELEASE: impala_atari(released, "atari.hcl", task, policy(RELEASE), train_steps),
        "sf-serial": sf_serial(game),
        "sf-serial-trim": sf_serial(game, keep_memory=False),
        "sf-1x2x16": sf_async(game, workers=1, splits=2, games=16),
        "sf-2x1x16": sf_async(game, workers=2, splits=1, games=16),
        "sb3-a2c": a2c(game),
        "sb3-a2c-trim": a2c(game, keep_memory=False),
    }


def cartpole(settings: list[str]) -> Candidates:
    return {
        "impala": impala("cartpole.hcl", [f"target_return={TARGET}", *settings]),
        "sb3-zoo": ppo(threads=1),
        "sb3-zoo-threads": ppo(threads=CORES),
        # Half the gradient steps for a sample, as in cartpole-ppo.hcl.
        "sb3-light": ppo(threads=1, flags="--unroll=64 --epochs=10"),
    }


def lstm(settings: list[str]) -> Candidates:
    return {
        "impala": impala(HERE / "small" / "lstm.hcl", ["metrics.every=250ms", *settings]),
        "puffer-512": puffer(envs=512),
        "puffer-512-8k": puffer(envs=512, microbatch=8192),
        "puffer-512-2k": puffer(envs=512, microbatch=2048),
        # As many envs as in its own config. It collects eight batches at a time.
        "puffer-4096-8k": puffer(envs=4096, microbatch=8192),
    }


def pendulum(settings: list[str], avx512: str) -> Candidates:
    program = TOOLS / "rltools" / f"pendulum-avx512-{avx512}"
    installation = Installation(program, TOOLS / "rltools.log")
    return {
        "impala": impala(HERE / "small" / "pendulum.hcl", settings),
        "rltools": Candidate([str(program), "{out}", "{seed}"], {}, installation=installation),
    }
