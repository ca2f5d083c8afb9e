"""A policy that impala has trained. It needs NumPy, onnxruntime and the files beside this one.

policy = Policy()
observation, info = env.reset()
policy.reset()
reward, over = 0.0, False
while not over:
    action = policy.act(observation, reward, info)
    observation, reward, terminated, truncated, info = env.step(action)
    over = terminated or truncated
"""

from __future__ import annotations

import importlib.util
import json
import warnings
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime

if TYPE_CHECKING:  # NumPy before 1.22 cannot evaluate this
    Array = np.ndarray[Any, np.dtype[Any]]

FOLDER = Path(__file__).resolve().parent
UNBOUNDED = np.finfo(np.float32).max


class Policy:
    """Plays in one env. It takes the likeliest action or, if it is not greedy, draws one.

    Name the task or the agent that it plays, if the run had several. Each agent needs a Policy.
    """

    def __init__(
        self,
        greedy: bool = True,
        seed: int | None = None,
        task: str | None = None,
        agent: object = None,
    ) -> None:
        recipe = json.loads((FOLDER / "policy.json").read_text(encoding="utf-8"))
        recipe = variant(recipe, "task", task)
        self.frame_skip: int = recipe["frame_skip"]
        self.max_of_two: bool = recipe["brighter"]
        self.named: bool = recipe["named"]
        self.mask: str = recipe["mask"]
        self.fields = {field["name"]: field for field in recipe["fields"]}

        spaces = variant(recipe["spaces"], "agent", agent)
        spaces["fields"] = [field for field in spaces["fields"] if field["name"] in self.fields]
        self.spaces = import_beside("impala_spaces")
        self.readers = self.spaces.fields_of(spaces["fields"])
        self.decoder = import_beside("impala_actions").decoder(spaces["action"]["tree"])
        self.mask_sources = {field["source"] for field in spaces["fields"]} & {"info", "method"}
        self.own_choices: list[int] = spaces["action"]["choices"] or []
        self.choices: list[int] = recipe.get("shared_choices", self.own_choices)
        self.low = np.array(spaces["action"]["low"] or [], np.float32)
        self.high = np.array(spaces["action"]["high"] or [], np.float32)
        self.random = None if greedy else np.random.default_rng(seed)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # one observation is too little work to share
        model = str(FOLDER / "model.onnx")
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.shapes = {each.name: each.shape[1:] for each in self.session.get_inputs()}
        self.output_names = [each.name for each in self.session.get_outputs()]
        self.reset()

    def reset(self) -> None:
        """Forgets the episode. Call it before the first observation of each."""
        self.steps = 0
        self.stacks: dict[str, deque[Array]] = {}
        self.previous: dict[str, Array] = {}
        self.reward = np.float32(0)
        self.state = np.zeros(self.shapes.get("state", 0), np.float32)
        # The latest action, as the network counts and scales it.
        self.options: Array = np.full(len(self.choices), -1, np.int32)
        self.vector: Array = np.zeros(len(self.low), np.float32)

    def act(self, observation: Any, reward: Any = None, info: Any = None) -> Any:
        """Returns the env's next action. Call it at every step: it skips frames by itself.

        reward is that of the step which gave the observation. Only a recurrent core reads it.
        info is needed only if the action mask is not in the observation, as its "action_mask".
        """
        if self.steps and reward is not None:
            self.reward += np.float32(np.asarray(reward).item())
        elif self.steps and self.state.size:
            warnings.warn("a recurrent policy reads the last reward; it is given 0", stacklevel=2)
        if self.steps % self.frame_skip == 0:
            self.push(self.observe(observation, info))
            self.decide()
        elif self.max_of_two and (self.steps + 1) % self.frame_skip == 0:
            self.previous = self.observe(observation, info)
        self.steps += 1
        return self.decoder.one(self.options, self.stretch(self.vector))

    def observe(self, observation: Any, info: Any) -> dict[str, Array]:
        if self.named and len(self.readers) == 1 and not isinstance(observation, Mapping):
            observation = {self.readers[0].name: observation}
        mask = info.get(self.mask) if self.mask_sources and info else None
        # An env may leave the mask out of an info, but its method always has one.
        if self.mask_sources and (info is None or (mask is None and "method" in self.mask_sources)):
            raise ValueError(f'this policy needs a mask: give act an info with "{self.mask}"')
        frames: dict[str, Array] = self.spaces.observe(self.readers, observation, mask)
        if self.mask and (self.mask not in frames or self.choices != self.own_choices):
            own = frames.get(self.mask, np.ones(sum(self.own_choices)))
            frames[self.mask] = self.spaces.widen(own.ravel(), self.own_choices, self.choices)
        return frames

    def push(self, frames: dict[str, Array]) -> None:
        """Adds a frame to each stack. An episode's first stands in for those before it."""
        for name, field in self.fields.items():
            frame = np.maximum(frames[name], self.previous.get(name, frames[name]))
            if field["grey"]:
                frame = grey(frame)
            for height, width in field["sizes"]:
                frame = resize(frame, height, width)
            if name not in self.stacks:
                self.stacks[name] = deque([frame] * field["frames"], field["frames"])
            self.stacks[name].append(frame)

    def decide(self) -> None:
        given: dict[str, Any] = {f"obs.{name}": stack for name, stack in self.stacks.items()}
        given.update(last_action=self.options if self.choices else self.vector)
        given.update(last_vector=self.vector, last_reward=self.reward, state=self.state)
        inputs = {name: np.reshape(given[name], (1, *shape)) for name, shape in self.shapes.items()}
        outputs = dict(zip(self.output_names, self.session.run(None, inputs)))
        if not all(np.isfinite(outputs.get(head, 0)).all() for head in ("logits", "mean")):
            raise ValueError("the policy's output is not finite; is the observation or the reward?")
        if "logits" in outputs:
            self.options = self.choose(outputs["logits"][0])
        if "mean" in outputs:
            self.vector = self.draw(outputs["mean"][0], outputs["log_std"])
        self.state, self.reward = outputs.get("next_state", self.state), np.float32(0)

    def choose(self, logits: Array) -> Array:
        if self.random is not None:  # the largest of these is a draw from the softmax
            logits = logits + self.random.gumbel(size=logits.shape)
        allowed = self.stacks[self.mask][-1].ravel() if self.mask else np.ones_like(logits)
        ends = np.cumsum(self.choices)[:-1]
        options = [
            np.argmax(np.where(mask, scores, -np.inf) if mask.any() else scores)
            for scores, mask in zip(np.split(logits, ends), np.split(allowed, ends))
        ]
        return np.array(options, np.int32)

    def draw(self, mean: Array, log_std: Array) -> Array:
        if self.random is None:
            return mean
        return np.asarray(self.random.normal(mean, np.exp(log_std)), np.float32)

    def stretch(self, vector: Array) -> Array:
        """Takes -1 to 1 to an element's bounds if it has both, and holds all within theirs."""
        low, high = self.low, self.high
        wide = vector.astype(np.float64)
        stretched = (low * (1 - wide) + high * (1 + wide)) / 2
        bounded = (low > -UNBOUNDED) & (high < UNBOUNDED)
        return np.asarray(np.clip(np.where(bounded, stretched, wide), low, high), np.float32)


def variant(whole: dict[str, Any], kind: str, name: object) -> dict[str, Any]:
    """Returns a task's or an agent's own part of the recipe. If all are alike, it needs no name."""
    variants: dict[str, dict[str, Any]] = whole.get(f"{kind}s", {})
    first = next(iter(variants.values()), whole)
    if name is None and all(each == first for each in variants.values()):
        return first
    if str(name) not in variants:
        raise ValueError(f"{kind} must be one of {list(variants) or [None]}, not {name!r}")
    return variants[str(name)]


def grey(image: Array) -> Array:
    if image.dtype.kind == "u":
        r, g, b = np.moveaxis(image.astype(np.uint32), -1, 0)
        return np.asarray((9798 * r + 19235 * g + 3735 * b + 16384) >> 15, image.dtype)
    r, g, b = np.moveaxis(image.astype(np.float32), -1, 0)
    mixed = np.float32(0.299) * r + np.float32(0.587) * g + np.float32(0.114) * b
    return np.asarray(mixed, image.dtype)


def resize(image: Array, height: int, width: int) -> Array:
    """Averages the area under each new pixel, with the same roundings as in training."""
    sums = average(average(image.astype(np.float32), 1, width), 0, height)
    if image.dtype.kind == "u":
        sums = np.minimum(np.rint(sums), np.iinfo(image.dtype).max)
    return sums.astype(image.dtype)


def average(image: Array, axis: int, new: int) -> Array:
    image = np.moveaxis(image, axis, -1)
    old = image.shape[-1]
    start = np.arange(new) * old
    sums = np.zeros((*image.shape[:-1], new), np.float32)
    for tap in range(old // new + 2):
        at = start // new + tap
        overlap = np.minimum(start + old, (at + 1) * new) - np.maximum(start, at * new)
        share = (np.maximum(overlap, 0) / old).astype(np.float32)
        sums += share * image[..., np.minimum(at, old - 1)]
    return np.moveaxis(sums, -1, axis)


def import_beside(name: str) -> Any:
    """Imports a module from this folder, which need not be on sys.path."""
    spec: Any = importlib.util.spec_from_file_location(name, FOLDER / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
