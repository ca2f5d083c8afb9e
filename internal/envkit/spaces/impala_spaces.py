"""Turns an env's observations into impala's fields.

It needs only NumPy, and a description of each field. That is plain JSON:

name, dtype, shape  the array that the network reads
classes             if not 0, the elements count from 0 to less than this
kind                "array", which is the default; "text", "mask", "dropped" for one never read,
                    or "constant" for one that always has its "value"
source              "observation"; for a mask also "info", "method", or "none" to allow everything
path                the keys and indices that lead to the value in an observation

An array also has
    raw_shape       the shape of that value
    axes            the order in which the field holds the value's axes
    low, high       for whole numbers, the limits of the value: one each, or one an element
    elements        if the field holds only some of the value's elements, their flat indices
    scale           if the value is multiplied, the factor for each of the field's channels
    length          if the field is a vector that is padded with zeros, that of the value
and a mask has
    parts           for each discrete part of an action: its path, its number of options, and
                    whether its choices are switches
    own, shared     if the network has more options than the env, the number in each choice of both
"""

from __future__ import annotations

import hashlib
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, np.dtype[Any]]
else:  # NumPy before 1.22 cannot evaluate that
    Array = np.ndarray
Writer = Callable[[Any], None]

# A token is a word, or any other character but a space. Digits and CJK characters stand alone.
TOKEN = re.compile(r"[^\W\d_\u2e80-\U0003ffff]+|\S")
TOKEN_BITS = 24
# The network divides this by 255. A token then weighs as much as a class that is one-hot, and
# does not drown the other fields.
SET_BIT = 74


class MismatchError(ValueError):
    """A value is not what its space says."""


class Field:
    """One array of an observation. With a batch, it is that of so many instances."""

    def __init__(self, description: dict[str, Any], batch: tuple[int, ...]) -> None:
        self.name: str = description["name"]
        self.dtype = np.dtype(description["dtype"])
        self.shape = (*batch, *description["shape"])
        self.source: str = description["source"]
        self.path: list[Any] = description["path"]
        self.batch = batch

    def writer(self, out: Array) -> Writer:
        """Returns a function that finds this field's value, checks it and stores it in out."""
        write, find = self.value_writer(out), self.find
        return (lambda whole: write(find(whole))) if self.path else write

    def value_writer(self, out: Array) -> Writer:
        raise NotImplementedError

    def find(self, value: Any) -> Any:
        for key in self.path:
            try:
                value = value[key]
            except (LookupError, TypeError):
                has = f"the keys {list(value)}" if isinstance(value, dict) else brief(value)
                raise self.mismatch(f"be under the key {key!r}", has) from None
        return value

    def mismatch(self, expected: str, received: str) -> MismatchError:
        return MismatchError(
            f'the observation field "{self.name}" should {expected}, but the env gave {received}'
        )


class DroppedField(Field):
    def writer(self, out: Array) -> Writer:
        return lambda _: None


class ConstantField(Field):
    def __init__(self, description: dict[str, Any], batch: tuple[int, ...]) -> None:
        super().__init__(description, batch)
        self.value: int = description["value"]

    def writer(self, out: Array) -> Writer:
        return lambda _: out.fill(self.value)


class ArrayField(Field):
    def __init__(self, description: dict[str, Any], batch: tuple[int, ...]) -> None:
        super().__init__(description, batch)
        self.classes: int = description["classes"]
        raw_shape = description["raw_shape"]
        self.raw_shape = (*batch, *raw_shape)
        self.axes = [*range(len(batch)), *(len(batch) + axis for axis in description["axes"])]
        self.elements: list[int] | None = description.get("elements")
        self.scale: list[float] | None = description.get("scale")
        self.length: int | None = description.get("length")
        self.low: Any
        self.high: Any
        self.low, self.high = (
            np.reshape(limit, raw_shape) if isinstance(limit, list) else limit
            for limit in (description.get("low"), description.get("high"))
        )

    def value_writer(self, out: Array) -> Writer:
        if self.length is not None:
            out = out[..., : self.length]
        if self.elements is not None:
            return self.part_writer(out)
        write = self.whole_writer(out)
        if self.scale is None:
            return write
        scale = np.array(self.scale, self.dtype)

        def write_scaled(value: Any) -> None:
            write(value)
            np.multiply(out, scale, out=out)

        return write_scaled

    def part_writer(self, out: Array) -> Writer:
        elements = np.array(self.elements)

        def write(value: Any) -> None:
            out[...] = self.convert(value).reshape(*self.batch, -1)[..., elements]

        return write

    def whole_writer(self, out: Array) -> Writer:
        # The same memory, with the axes in the env's order.
        view = out.reshape([self.raw_shape[axis] for axis in self.axes])
        view = view.transpose([self.axes.index(axis) for axis in range(view.ndim)])
        dtype, shape, convert, ndarray = self.dtype, self.raw_shape, self.convert, np.ndarray
        low, high = self.low, self.high

        def write_any(value: Any) -> None:
            view[...] = convert(value)

        def write_array(value: Any) -> None:
            if type(value) is ndarray and value.dtype is dtype and value.shape == shape:
                view[...] = value
            else:
                view[...] = convert(value)

        def write_class(value: Any) -> None:
            if isinstance(value, (int, np.signedinteger)) and low <= value <= high:
                out[0] = int(value) - low
            else:
                view[...] = convert(value)

        def write_planes(value: Any) -> None:
            if type(value) is not ndarray or value.dtype is not dtype or value.shape != shape:
                value = convert(value)
            for channel in range(shape[-3]):
                view[..., channel, :, :] = value[..., channel, :, :]

        if self.classes:
            return write_any if shape else write_class
        if not self.takes_whole_dtype():
            return write_any
        return write_planes if self.has_few_large_planes() else write_array

    def has_few_large_planes(self) -> bool:
        """NumPy moves such channels to the last axis three times as fast if it gets each alone."""
        if len(self.axes) != len(self.batch) + 3 or self.axes[-1] != len(self.batch):
            return False
        channels, height, width = self.raw_shape[-3:]
        return bool(1 < channels <= 4 and height * width >= 1024)

    def takes_whole_dtype(self) -> bool:
        if self.dtype.kind == "f":
            return True
        limits = np.iinfo(self.dtype)
        return bool(self.low <= limits.min and self.high >= limits.max)

    def convert(self, value: Any) -> Array:
        """Returns an array of the raw shape, whose values the field's dtype can hold."""
        array = as_array(value)
        if array.dtype.kind not in "biuf":
            raise self.mismatch(f"be numbers of the shape {self.raw_shape}", brief(value))
        if array.shape != self.raw_shape:
            # A lone number may be in an array or not.
            if not array.size == np.prod(self.raw_shape) == np.prod(self.batch):
                raise self.mismatch(f"have the shape {self.raw_shape}", f"the shape {array.shape}")
            array = array.reshape(self.raw_shape)
        return self.real(array) if self.dtype.kind == "f" else self.whole(array)

    def real(self, array: Array) -> Array:
        try:
            with np.errstate(over="raise"):
                return array.astype(self.dtype, copy=False)
        except FloatingPointError:
            largest = array.flat[np.nanargmax(np.abs(array))]
            raise self.mismatch(f"fit in {self.dtype}", str(largest)) from None

    def whole(self, array: Array) -> Array:
        if array.dtype.kind == "b":
            array = array.astype(np.int8)
        good = (array >= self.low) & (array <= self.high)
        if array.dtype.kind == "f":
            good &= array == np.floor(array)
        if not good.all():
            at = np.unravel_index(np.argmin(good), array.shape)
            low, high = (np.broadcast_to(end, array.shape)[at] for end in (self.low, self.high))
            place = f" at {[int(i) for i in at]}" if at else ""
            kind = "a class" if self.classes else "a whole number"
            raise self.mismatch(f"be {kind} from {low} to {high}", f"{array[at]}{place}")
        return np.asarray(array.astype(np.int64) - self.low) if self.classes else array


class TextField(Field):
    """Holds the bits of each token's hash as SET_BIT and 0, and zeros after the last token."""

    def value_writer(self, out: Array) -> Writer:
        def write(value: Any) -> None:
            out[...] = [*map(self.encode, value)] if self.batch else self.encode(value)

        return write

    def encode(self, text: Any) -> Array:
        if not isinstance(text, str):
            raise self.mismatch("be a str", brief(text))
        return encode_text(self.name, text, self.shape[-1] // TOKEN_BITS)


@lru_cache(maxsize=64)
def encode_text(name: str, text: str, length: int) -> Array:
    tokens = TOKEN.findall(text)
    if len(tokens) > length:
        advice = f'"{name}" has text of over {length} tokens, and the rest is not read'
        warnings.warn(f"{advice}; raise env.text_tokens in a new run", stacklevel=1)
    hashes = b"".join(
        hashlib.sha256(token.encode(errors="surrogatepass")).digest()[: TOKEN_BITS // 8]
        for token in tokens[:length]
    )
    bits = np.unpackbits(np.frombuffer(hashes, np.uint8))
    return np.pad(SET_BIT * bits, (0, length * TOKEN_BITS - bits.size))


class MaskField(Field):
    """Holds 1 for each option that is allowed. The value None allows all."""

    def __init__(self, description: dict[str, Any], batch: tuple[int, ...]) -> None:
        super().__init__(description, batch)
        self.parts: list[dict[str, Any]] = [{**part} for part in description["parts"]]
        self.options: int = sum(part["options"] for part in self.parts)
        self.own: list[int] = description.get("own", [])
        self.shared: list[int] = description.get("shared", [])

    def value_writer(self, out: Array) -> Writer:
        def write_widened(value: Any) -> None:
            own = self.convert(None if self.source == "none" else value)
            out[...] = widen(own, self.own, self.shared)

        if self.own:
            return write_widened

        def write(value: Any) -> None:
            if type(value) is np.ndarray and value.shape == self.shape and value.dtype != object:
                out[...] = value != 0
            elif self.batch and value is not None:
                out[...] = [self.convert(row_of(value, i)) for i in range(len(out))]
            else:
                out[...] = self.convert(value)

        return write

    def convert(self, value: Any) -> Array:
        """Takes a mask that is nested as the action is, or else all its parts one after another."""
        if value is None:
            return np.ones(self.options, bool)
        with suppress(LookupError, TypeError, ValueError):
            return np.concatenate([allowed(p, follow(value, p["path"])) for p in self.parts])
        full = [part["options"] for part in self.parts]
        short = [part["options"] // (2 if part["switches"] else 1) for part in self.parts]
        with suppress(TypeError, ValueError):
            flat = flatten(value)
            sizes = full if flat.size == self.options else short
            pieces = np.split(flat, np.cumsum(sizes)[:-1])
            return np.concatenate([allowed(*pair) for pair in zip(self.parts, pieces)])
        expected = f"have {self.options} numbers, one for each option of each choice"
        if short != full:
            expected += f", or {sum(short)} with one for each switch"
        raise self.mismatch(expected, brief(value))


def widen(mask: Array, own: list[int], shared: list[int]) -> Array:
    """Returns a mask for choices that have more options. If it allows none of a choice, all are."""
    wide, first, first_own = np.zeros(sum(shared), np.int8), 0, 0
    for options, room in zip(own, shared):
        part = mask[first_own : first_own + options] != 0
        wide[first : first + options] = part if part.any() else 1
        first, first_own = first + room, first_own + options
    return wide


def allowed(part: dict[str, Any], value: Any) -> Array:
    """Returns which options of one part of an action its mask allows."""
    mask = np.ones(part["options"]) if value is None else flatten(value)
    if mask.size == part["options"]:
        return np.asarray(mask != 0)
    if not part["switches"] or 2 * mask.size != part["options"]:
        raise ValueError("the mask has another size")
    # 0 holds a switch off. In Gymnasium's own masks, 1 holds it on and 2 leaves it free.
    part["has_had_2"] = part.get("has_had_2") or (mask == 2).any()
    off = mask != 1 if part["has_had_2"] else np.ones(mask.size, bool)
    return np.column_stack([off, mask != 0]).ravel()


def follow(value: Any, path: list[Any]) -> Any:
    for key in path:
        value = None if value is None else value[key]
    return value


def flatten(value: Any) -> Array:
    """Returns all numbers of a nested sequence in order. It passes over None."""
    array = as_array(value)
    if array.dtype.kind in "biuf":
        return array.ravel()
    if not isinstance(value, (tuple, list, np.ndarray)):
        raise TypeError("it holds no numbers")
    return np.concatenate([flatten(part) for part in value if part is not None])


def row_of(batch: Any, i: int) -> Any:
    """Returns one instance's part of a vector env's value, which has any dict or tuple outside."""
    if isinstance(batch, Mapping):
        return {key: row_of(part, i) for key, part in batch.items()}
    return tuple(row_of(part, i) for part in batch) if isinstance(batch, tuple) else batch[i]


def as_array(value: Any) -> Array:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, IndexError):
        return np.asarray(None)


def brief(value: Any) -> str:
    text = " ".join(repr(value).split())
    return f"the {type(value).__name__} {text if len(text) <= 80 else text[:77] + '...'}"


KINDS = {
    "array": ArrayField,
    "text": TextField,
    "mask": MaskField,
    "dropped": DroppedField,
    "constant": ConstantField,
}


def fields_of(descriptions: list[dict[str, Any]], *batch: int) -> list[Field]:
    return [KINDS[each.get("kind", "array")](each, batch) for each in descriptions]


def observe(fields: list[Field], observation: Any, mask: Any = None) -> dict[str, Array]:
    """Returns the fields of an observation, by name. mask is for one that is not in it."""
    arrays = {field.name: np.zeros(field.shape, field.dtype) for field in fields}
    for field in fields:
        field.writer(arrays[field.name])(observation if field.source == "observation" else mask)
    return arrays
