"""Describes an env's spaces, in the form that impala_spaces and impala_actions apply.

Spaces are known by the names of their classes, which serves Gymnasium and gym alike.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from impala_readings import OPEN_BOUNDS, OWN_CLASSES, SCALED_IMAGES, Readings
from impala_spaces import TOKEN_BITS

MASK = "action_mask"
UNBOUNDED = float(np.finfo(np.float32).max)
NO_LIMIT = 1e8  # a bound this far from 0 stands for none
MAX_PADDING = 256  # one-hot inputs that no element can have, up to which a field is left whole
ARRAYS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
TEXTS = ("Text", "MissionSpace")
KINDS = (*ARRAYS, *TEXTS, "Dict", "Tuple")
# The dtypes that a field cannot have, and those that replace them.
SUBSTITUTE_DTYPES = {"bool": "int8", "float16": "float32", "uint32": "int64", "uint64": "int64"}

Description = dict[str, Any]


class UnsupportedError(Exception):
    """A space has no counterpart in impala."""


@dataclass
class Box:
    low: Any
    high: Any
    shape: tuple[int, ...]
    dtype: Any


@dataclass
class Discrete:
    n: int
    start: int
    shape = ()
    dtype = np.int64


def kind_of(space: Any) -> str:
    names = [base.__name__ for base in type(space).__mro__]
    return next((name for name in names if name in KINDS), names[0])


def standard(space: Any) -> Any:
    """Completes a bare record that stands in for a Discrete or a Box, as in Crafter with no gym."""
    if kind_of(space) in KINDS:
        return space
    if all(hasattr(space, name) for name in ("low", "high", "shape", "dtype")):
        low, high = (np.full(space.shape, end, space.dtype) for end in (space.low, space.high))
        return Box(low, high, space.shape, space.dtype)
    is_count = hasattr(space, "n") and not getattr(space, "shape", ())
    return Discrete(space.n, getattr(space, "start", 0)) if is_count else space


def leaves(space: Any, path: list[Any]) -> Iterator[tuple[list[Any], Any]]:
    if kind_of(space) == "Dict":
        for key, part in space.spaces.items():
            yield from leaves(part, [*path, key])
    elif kind_of(space) == "Tuple":
        for index, part in enumerate(space.spaces):
            yield from leaves(part, [*path, index])
    else:
        yield path, space


def shape_of(space: Any) -> list[int]:
    return [int(side) for side in space.shape]


def options(space: Any) -> tuple[list[int], list[int]]:
    """Returns each choice's number of options, and its first option."""
    kind = kind_of(space)
    counts = 2 if kind == "MultiBinary" else space.n if kind == "Discrete" else space.nvec
    counts, starts = (np.broadcast_to(x, space.shape) for x in (counts, getattr(space, "start", 0)))
    return counts.ravel().tolist(), starts.ravel().tolist()


def is_channels_first(first: int, middle: int, last: int) -> bool:
    """Guesses that the channels are the odd side of a square image, or else the shorter end."""
    if middle in (first, last):
        return middle != first
    return first < last


def layout(shape: list[int], channels: str) -> dict[str, list[int]]:
    """Puts an image's channels last, and folds a leading stack of frames into them."""
    axes = list(range(len(shape)))
    if len(shape) not in (3, 4):
        return {"axes": axes, "shape": shape if len(shape) == 2 else [math.prod(shape)]}
    lead = is_channels_first(*shape[-3:]) if channels == "auto" else channels == "first"
    sides = axes[-2:] if lead else axes[-3:-1]
    rest = [axis for axis in axes if axis not in sides]
    depth = math.prod(shape[axis] for axis in rest)
    return {"axes": sides + rest, "shape": [shape[sides[0]], shape[sides[1]], depth]}


def numbers(space: Any) -> dict[str, Any]:
    """Returns the dtype of a Box or a MultiBinary and, for whole numbers, their limits."""
    raw = np.dtype(space.dtype)
    if kind_of(space) == "MultiBinary" or raw.kind == "b":
        return {"dtype": "int8", "low": 0, "high": 1}
    dtype = SUBSTITUTE_DTYPES.get(raw.name, raw.name)
    if raw.kind == "f":
        return {"dtype": dtype if raw.itemsize <= 8 else "float64"}
    if dtype == "uint8" and space.high.max() <= 127:  # counts, and not shades out of 255
        dtype = "int8"
    limits = np.iinfo(raw), np.iinfo(dtype)
    return {"dtype": dtype, "low": max(i.min for i in limits), "high": min(i.max for i in limits)}


def stands_for_no_limit(space: Any, bounds: Any) -> Any:
    """Returns which of a Box's bounds are huge, or as far from 0 as a wide dtype can be."""
    dtype, largest = np.dtype(space.dtype), NO_LIMIT
    if dtype.itemsize == 2:
        largest = float(np.finfo(dtype).max if dtype.kind == "f" else np.iinfo(dtype).max) - 2
    return np.abs(np.asarray(bounds, float)) >= largest


def image_scale(space: Any, field: Description) -> list[float] | None:
    """Returns for each channel the factor that brings an image within 1 of 0, if it needs one."""
    shape = field["shape"]
    if len(shape) == 1 or min(shape[:2]) < (5 if len(shape) == 3 else 16):
        return None
    if field["dtype"] in ("uint8", "int8"):
        return None
    largest = np.maximum(np.abs(space.low.astype(float)), np.abs(space.high.astype(float)))
    largest = largest.transpose(field["axes"]).reshape(*shape[:2], -1).max((0, 1))
    # Small whole numbers are a board's pieces.
    least = 1 if np.dtype(space.dtype).kind == "f" else 127
    scaled = (largest > least) & (largest < NO_LIMIT)
    return [1 / n if s else 1.0 for n, s in zip(largest.tolist(), scaled)] if scaled.any() else None


def describe_array(
    field: Description, space: Any, channels: str, readings: Readings
) -> Description:
    field = {**field, **numbers(space), **layout(field["raw_shape"], channels)}
    scale = image_scale(space, field) if kind_of(space) == "Box" else None
    if scale is None or not readings.take(SCALED_IMAGES):
        return field
    return {**field, "dtype": "float32", "scale": scale}


def describe_classes(field: Description, space: Any, readings: Readings) -> list[Description]:
    """Returns one field or, where the elements' numbers of classes differ widely, several."""
    counts, low = options(space)
    high = [first + count - 1 for first, count in zip(low, counts)]
    rank = len(field["raw_shape"])
    field = {**field, "dtype": "int32", "axes": list(range(rank))}
    field.update({"low": low, "high": high} if rank else {"low": low[0], "high": high[0]})
    padding = len(counts) * max(counts) - sum(counts)
    if padding <= max(sum(counts), MAX_PADDING) or not readings.take(OWN_CLASSES):
        return [{**field, "classes": max(counts), "shape": [len(counts)]}]
    groups: dict[int, list[int]] = {}  # of elements whose counts are within a factor of 2
    for element, count in enumerate(counts):
        groups.setdefault((count - 1).bit_length(), []).append(element)
    fields = []
    for _, elements in sorted(groups.items()):
        classes = max(counts[element] for element in elements)
        part = {"name": f"{field['name']}.of{classes}", "elements": elements}
        fields.append({**field, **part, "classes": classes, "shape": [len(elements)]})
    return fields


def describe_leaf(
    path: list[Any], space: Any, settings: dict[str, Any], readings: Readings
) -> list[Description]:
    name, kind = ".".join(map(str, path)) or "observation", kind_of(space)
    field: Description = dict(name=name, source="observation", path=path, classes=0)
    # A dropped Box stays, since a GIF may show it. A game's agents may differ in one.
    if name in settings["drop"] and (kind != "Box" or settings.get("is_game")):
        return [{**field, "kind": "dropped", "dtype": "int8", "shape": [1]}]
    if kind in TEXTS:
        tokens = min(settings["text_tokens"], getattr(space, "max_length", math.inf))
        return [{**field, "kind": "text", "dtype": "uint8", "shape": [max(tokens, 1) * TOKEN_BITS]}]
    if kind not in ARRAYS:
        raise UnsupportedError(
            f'the observation field "{name}" is a {kind} space, which has no fixed size; '
            f'leave it out with env.drop = ["{name}"], or convert it with env.wrappers'
        )
    field["raw_shape"] = shape_of(space)
    if kind in ("Box", "MultiBinary"):
        # Nothing reads a dropped image, so it needs no reading.
        readings = Readings([]) if name in settings["drop"] else readings
        return [describe_array(field, space, settings["channels"], readings)]
    return describe_classes(field, space, readings)


def bounds_within(bounds: Any) -> list[float]:
    """Returns bounds as floats. A huge whole number is rounded towards 0, so as not to overflow."""
    floats = np.clip(bounds.astype(float), -UNBOUNDED, UNBOUNDED).ravel()
    if bounds.dtype.kind in "iu":
        floats = np.where(np.abs(floats) > 2.0**53, np.nextafter(floats, 0), floats)
    return list(floats.tolist())


def action_tree(space: Any, path: list[Any]) -> Description:
    kind = kind_of(space)
    if kind == "Dict":
        parts = [action_tree(part, [*path, key]) for key, part in space.spaces.items()]
        return {"keys": list(space.spaces), "parts": parts}
    if kind == "Tuple":
        return {"parts": [action_tree(part, [*path, i]) for i, part in enumerate(space.spaces)]}
    if kind not in ARRAYS:
        place = f'the part "{".".join(map(str, path))}" of an action' if path else "an action"
        raise UnsupportedError(
            f"{place} is of a {kind} space, but only {', '.join(ARRAYS)}, Dict and Tuple are "
            "supported; convert it with env.wrappers"
        )
    leaf = {"dtype": np.dtype(space.dtype).name, "shape": shape_of(space)}
    if kind == "Box":
        return {**leaf, "low": bounds_within(space.low), "high": bounds_within(space.high)}
    choices, start = options(space)
    return {**leaf, "choices": choices, "start": start}


def policy_bounds(space: Any, readings: Readings) -> tuple[list[float], list[float]]:
    """Returns a Box's bounds as the policy knows them."""
    low, high = np.array(bounds_within(space.low)), np.array(bounds_within(space.high))
    no_low = stands_for_no_limit(space, low) & (low < 0) & (low > -UNBOUNDED)
    no_high = stands_for_no_limit(space, high) & (high > 0) & (high < UNBOUNDED)
    # An element that lacks one bound is not rescaled, so its other does no harm.
    rescaled = (low > -UNBOUNDED) & (high < UNBOUNDED)
    opened = rescaled & (no_low | no_high) & (high - low > np.abs(high + low) / 2)
    if opened.any() and readings.take(OPEN_BOUNDS):
        low[opened & no_low], high[opened & no_high] = -UNBOUNDED, UNBOUNDED
    return low.tolist(), high.tolist()


def describe_action(space: Any, readings: Readings) -> Description:
    tree = action_tree(space, [])
    # Programs that read an export's JSON find these here, for an action that is not nested.
    action: Description = {key: tree[key] for key in ("dtype", "shape", "start") if key in tree}
    action.update(tree=tree, choices=[], low=[], high=[])
    for _, leaf in leaves(space, []):
        if kind_of(leaf) == "Box":
            low, high = policy_bounds(leaf, readings)
            action["low"] += low
            action["high"] += high
        else:
            action["choices"] += options(leaf)[0]
    return action


def describe_mask(action_space: Any, source: str) -> Description:
    parts: list[Description] = [
        {"path": path, "options": sum(options(leaf)[0]), "switches": kind_of(leaf) == "MultiBinary"}
        for path, leaf in leaves(action_space, [])
        if kind_of(leaf) != "Box"
    ]
    shape, path = [sum(p["options"] for p in parts)], [MASK] if source == "observation" else []
    field = dict(name=MASK, kind="mask", dtype="int8", shape=shape, classes=0, parts=parts)
    return {**field, "source": source, "path": path}


def describe(
    observation_space: Any,
    action_space: Any,
    mask_source: str | None,
    settings: dict[str, Any],
    readings: Readings,
) -> Description:
    action = describe_action(action_space, readings)
    masked = mask_source is not None and bool(action["choices"])
    fields = [
        field
        for path, space in leaves(observation_space, [])
        if not (masked and path[:1] == [MASK]) and 0 not in (getattr(space, "shape", None) or ())
        for field in describe_leaf(path, space, settings, readings)
    ]
    if masked and mask_source:
        action["mask"] = MASK
        fields.append(describe_mask(action_space, mask_source))
    return {"fields": fields, "action": action}


def text_notes(description: Description) -> list[str]:
    return [
        f'the text "{field["name"]}" is read as up to {field["shape"][0] // TOKEN_BITS} tokens'
        for field in description["fields"]
        if field.get("kind") == "text"
    ]
