"""impala's built-in networks as an ordinary PyTorch module, and a loader for their checkpoints.

Usage: python network.py CHECKPOINT
"""

from __future__ import annotations

import json
import math
import re
import sys
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "elu": nn.ELU}


@dataclass
class Field:
    """An array in an observation, after the env's options. An image has its channels last."""

    name: str
    shape: Sequence[int]
    frames: int = 1
    classes: int = 0

    def elements(self) -> int:
        return self.frames * math.prod(self.shape)

    def inputs(self) -> int:
        return self.elements() * max(self.classes, 1)

    def read(self, x: Tensor) -> Tensor:
        if self.classes:  # -1 is no class
            x = x.unsqueeze(-1) == torch.arange(self.classes, device=x.device)
        return (x / 255 if x.dtype == torch.uint8 else x.float()).reshape(len(x), -1)

    def read_image(self, x: Tensor) -> Tensor:
        """Returns batch x channels x height x width, with the oldest frame's channels first."""
        x = self.read(x).reshape(len(x), self.frames, *self.shape[:2], -1)
        return x.permute(0, 1, 4, 2, 3).flatten(1, 2)


@dataclass
class Settings:
    """The model block of a run's config.hcl, and its env.normalize."""

    torso: str
    channels: Sequence[int] = ()
    kernels: Sequence[int] = ()
    strides: Sequence[int] = ()
    pool: str = "none"
    embedding: int = 0
    hidden: Sequence[int] = ()
    joined: Sequence[int] = ()
    activation: str = "relu"
    norm: str = "none"
    lstm: int = 0
    gru: int = 0
    separate: bool = False
    normalize: bool = False
    tasks: int = 1
    log_std: float = 0.0

    def is_image(self, field: Field) -> bool:
        """Reports whether a field is an image that is large enough for the torso."""
        if self.torso == "mlp" or field.classes or len(field.shape) not in (2, 3):
            return False
        side = min(field.shape[:2])
        for kernel, stride in zip(self.kernels, self.strides):
            side = (side - kernel) // stride + 1
        return side >= (5 if self.torso == "resnet" else 1)


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over a dense layer's units, or over each pixel's channels."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.movedim(1, -1)).movedim(-1, 1)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, activation: nn.Module, norm: str) -> None:
        super().__init__()
        self.norm1 = ChannelNorm(channels) if norm == "layer" else nn.Identity()
        self.norm2 = ChannelNorm(channels) if norm == "layer" else nn.Identity()
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        branch = self.conv1(self.activation(self.norm1(x)))
        return x + self.conv2(self.activation(self.norm2(branch)))


class LayerStack:
    """Named layers, each of which is built to fit the one before."""

    def __init__(self, s: Settings, *shape: int) -> None:
        self.settings = s
        self.activation = ACTIVATIONS[s.activation]
        self.layers: OrderedDict[str, nn.Module] = OrderedDict()
        self.example = torch.zeros(1, *shape)

    @property
    def width(self) -> int:
        return int(self.example.shape[1])

    def add(self, name: str, layer: nn.Module, activated: bool = False) -> None:
        self.layers[name] = layer
        self.example = layer(self.example).detach()
        if activated and self.settings.norm == "layer":
            self.add(f"{name}_norm", ChannelNorm(self.width))
        if activated:
            self.add(f"{name}_activation", self.activation())

    def convolve(self) -> LayerStack:
        s = self.settings
        for i, channels in enumerate(s.channels):
            if s.torso == "nature":
                conv = nn.Conv2d(self.width, channels, s.kernels[i], s.strides[i])
                self.add(f"conv{i + 1}", conv, activated=True)
                continue
            stage = OrderedDict(
                conv=nn.Conv2d(self.width, channels, 3, padding=1),
                pool=nn.MaxPool2d(3, stride=2, padding=1),
                block1=ResidualBlock(channels, self.activation(), s.norm),
                block2=ResidualBlock(channels, self.activation(), s.norm),
            )
            self.add(f"stage{i + 1}", nn.Sequential(stage), activated=i + 1 == len(s.channels))
        if s.pool == "average":
            self.add("pool", nn.AdaptiveAvgPool2d(1))
        self.add("flatten", nn.Flatten())
        return self

    def dense(self, name: str, widths: Sequence[int]) -> LayerStack:
        for i, width in enumerate(widths):
            self.add(f"{name}{i + 1}", nn.Linear(self.width, width), activated=True)
        return self

    def __call__(self, x: Tensor) -> Tensor:
        for layer in self.layers.values():
            x = layer(x)
        return x


class Trunk(nn.Module):
    """All that comes before a head: an encoder for each input, dense layers, and an LSTM or GRU."""

    def __init__(
        self, s: Settings, images: list[Field], embedded: list[Field], flat: int, previous: int
    ) -> None:
        super().__init__()
        self.tables = [nn.Embedding(field.classes, s.embedding) for field in embedded]
        vector = flat + sum(field.elements() * s.embedding for field in embedded)
        encoders = {}
        for i, image in enumerate(images):
            height, width = image.shape[:2]
            stack = LayerStack(s, image.inputs() // (height * width), height, width)
            encoders[f"image{i + 1}"] = stack.convolve().dense("dense", s.hidden)
        if vector:
            encoders["vector"] = LayerStack(s, vector).dense("dense", s.hidden)
        self.encoders = list(encoders.values())
        self.joined = LayerStack(s, sum(e.width for e in self.encoders)).dense("joined", s.joined)

        # The layers of an only encoder have no prefix.
        modules = {name: dict(encoder.layers) for name, encoder in encoders.items()}
        for i, table in enumerate(self.tables):
            modules["vector"][f"embedding{i + 1}"] = table
        layers: dict[str, nn.Module] = {name: nn.ModuleDict(own) for name, own in modules.items()}
        if len(encoders) == 1:
            (layers,) = modules.values()
        for name, layer in {**layers, **self.joined.layers}.items():
            self.add_module(name, layer)
        self.lstm = nn.LSTM(self.joined.width + previous, s.lstm) if s.lstm else None
        self.gru = nn.GRU(self.joined.width + previous, s.gru) if s.gru else None
        self.width = s.lstm or s.gru or self.joined.width

    def features(
        self,
        images: list[Tensor],
        flat: list[Tensor],
        classes: list[Tensor],
        previous: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """flat is the fields with no embedding as one matrix, or is empty. classes has the others.

        previous is the previous action and reward, which only a recurrent core reads.
        """
        vector = flat + [table(x).flatten(1) for table, x in zip(self.tables, classes)]
        xs = [*images, torch.cat(vector, 1)] if vector else images
        x = self.joined(torch.cat([encoder(x) for encoder, x in zip(self.encoders, xs)], 1))
        if self.gru is not None:
            y, h = self.gru(torch.cat([x, previous], 1)[None], state[None].contiguous())
            return y[0], h[0]
        if self.lstm is None:
            return x, state
        h, c = (half.contiguous() for half in state[None].chunk(2, 2))
        y, (h, c) = self.lstm(torch.cat([x, previous], 1)[None], (h, c))
        return y[0], torch.cat([h[0], c[0]], 1)


class Normalizer(nn.Module):
    def __init__(self, n: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(n))
        self.register_buffer("variance", torch.ones(n))

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / (self.variance + 1e-8).sqrt()).clamp(-10, 10)


class Network(Trunk):
    """An action has some choices, each with so many options, and a vector of some elements."""

    def __init__(
        self, s: Settings, fields: list[Field], choices: list[int], elements: int, mask: str = ""
    ) -> None:
        images = [field for field in fields if s.is_image(field) and field.name != mask]
        embedded = [field for field in fields if 0 < s.embedding < field.classes]
        others = [field for field in fields if field not in images + embedded]
        flat = sum(field.inputs() for field in others)
        action = Field("last_action", [len(choices) or elements], classes=max(choices, default=0))
        previous = action.inputs() + (elements if choices else 0) + 1
        super().__init__(s, images, embedded, flat, previous)
        self.images, self.embedded, self.others, self.action = images, embedded, others, action
        self.state_size = (2 * s.lstm + s.gru) * (1 + s.separate)

        self.normalizer = Normalizer(flat) if s.normalize and flat else nn.Identity()
        self.critic = Trunk(s, images, embedded, flat, previous) if s.separate else None
        self.policy = nn.Linear(self.width, sum(choices) + elements)
        self.value = nn.Linear(self.width, s.tasks)
        self.log_std = nn.Parameter(torch.zeros(elements) + s.log_std) if elements else None

    def forward(
        self,
        observation: dict[str, Tensor],
        last_action: Tensor | None = None,
        last_reward: Tensor | None = None,
        state: Tensor | None = None,
        last_vector: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Takes one step. It returns the logits and then the means, the values and the next state.

        The arguments are those of an exported model.onnx. Only a core needs more than the first.
        With several tasks, the values have a column for each.
        """
        images = [field.read_image(observation[field.name]) for field in self.images]
        classes = [observation[field.name] for field in self.embedded]
        flat = [field.read(observation[field.name]) for field in self.others]
        if flat:
            flat = [self.normalizer(torch.cat(flat, 1))]
        if not self.state_size:
            previous = state = self.value.bias.new_zeros(len((images + classes + flat)[0]), 0)
        elif last_action is None or last_reward is None or state is None:
            raise ValueError("a recurrent core needs last_action, last_reward and state")
        else:
            parts = [self.action.read(last_action), last_vector, last_reward]
            previous = torch.cat([part for part in parts if part is not None], 1).clamp(-1, 1)

        if self.critic is None:
            x, state = self.features(images, flat, classes, previous, state)
            return self.policy(x), self.value(x).squeeze(1), state
        own, critics = state.tensor_split(2, 1)
        x, own = self.features(images, flat, classes, previous, own)
        y, critics = self.critic.features(images, flat, classes, previous, critics)
        return self.policy(x), self.value(y).squeeze(1), torch.cat([own, critics], 1)


def block(config: str, name: str) -> dict[str, str]:
    """Returns the attributes of a block in a resolved config."""
    body = re.findall(rf"^{name} .*?^}}", config, re.M | re.S)[0]
    return dict(re.findall(r"^  (\w+) += (.*)", body, re.M))


def load(path: str) -> Network:
    """Builds the network that a checkpoint's metadata describes, and gives it the weights."""
    from safetensors import safe_open  # The modules above need only PyTorch.

    file: Any = safe_open(path, "pt")  # type: ignore[no-untyped-call, unused-ignore]
    config, spaces = file.metadata()["config"], file.metadata()["spaces"]
    model = {key: json.loads(value) for key, value in block(config, "model").items()}
    if model["torso"] not in ("mlp", "nature", "resnet"):
        raise ValueError(f"{path} is of the model {model['torso']!r}, which is not built in")
    model.pop("init", None)  # The checkpoint's weights replace the initial ones.
    model["tasks"] = len(file.get_tensor("model.value.bias"))
    settings = Settings(**model, normalize=block(config, "env").get("normalize") == "true")

    # For example: [screen: 4 x uint8[84,84] room: int32[1] of 9 classes] -> discrete[6]
    observation, action = spaces[1:].rsplit("] -> ", 1)
    pattern = r"(.+?): (?:(\d+) x )?\w+(\[[\d,]*\])(?: of (\d+) classes)? ?"
    fields = [
        Field(name, json.loads(shape), int(frames or 1), int(classes or 0))
        for name, frames, shape, classes in re.findall(pattern, observation)
    ]
    action, _, mask = action.partition(" masked by ")
    lists = dict(re.findall(r"(discrete|from )(\[.*?\])", action))
    choices, low = (json.loads(lists.get(word, "[]")) for word in ("discrete", "from "))
    network = Network(settings, fields, choices, len(low), mask)

    names = [name for name in list(file.keys()) if name.startswith(("model.", "normalizer."))]
    weights = {name.removeprefix("model."): file.get_tensor(name) for name in names}
    state = json.loads(file.metadata()["state"])
    statistics = [state["popart"]] if "popart" in state else state.get("tasks_popart", [])
    for task, popart in enumerate(statistics):
        # The stored head gives a normalised value. This one gives it in the units of the rewards.
        mean = popart["mean"]
        std = max(popart["variance"] ** 0.5, 0.1 * abs(mean)) or 1
        weights["value.weight"][task] *= std
        weights["value.bias"][task] = std * weights["value.bias"][task] + mean
    network.load_state_dict(weights, strict=True)
    return network


if __name__ == "__main__":
    print(load(sys.argv[1]))
