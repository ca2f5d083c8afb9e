"""Gives the agents of a game the same fields and the same actions, so that one policy plays all.

A shorter vector is padded with zeros. A choice with fewer options is padded with ones that a mask
rules out. Anything else that differs has no sound common form, and is refused.
"""

from __future__ import annotations

from typing import Any

from impala_describe import MASK, Description, UnsupportedError, describe_mask

AGENT_ID = "agent_id"


def share(agents: dict[str, Description], action_spaces: list[Any], tell_id: bool) -> None:
    """Changes each agent's description, by its name."""
    (first_name, first), *_ = agents.items()
    for name, own in agents.items():
        problem = difference(first, own)
        if problem:
            raise UnsupportedError(
                f'the agents "{first_name}" and "{name}" cannot share a policy: {problem}; '
                "make them the same with env.wrappers"
            )
    descriptions = list(agents.values())
    for fields in zip(*map(observed, descriptions)):
        pad(fields)
    if tell_id and len(agents) > 1:
        add_ids(descriptions)
    share_choices(descriptions, action_spaces)


def observed(description: Description) -> list[Description]:
    return [field for field in description["fields"] if field.get("kind") != "mask"]


def is_vector(field: Description) -> bool:
    return "kind" not in field and len(field["shape"]) == 1 and not field["classes"]


def outline(field: Description) -> str:
    """Returns what padding does not change about a field."""
    shape = "a vector" if is_vector(field) else field["shape"]
    return f"{field['name']}: {shape} of {'classes' if field['classes'] else field['dtype']}"


def difference(one: Description, other: Description) -> str:
    fields, other_fields = ([*map(outline, observed(each))] for each in (one, other))
    if fields != other_fields:
        return f"one observes {fields}, and the other {other_fields}"
    action, other_action = one["action"], other["action"]
    choices, other_choices = action["choices"], other_action["choices"]
    if len(choices) != len(other_choices):
        return f"one has choices of {choices} options, and the other of {other_choices}"
    bounds, other_bounds = ((each["low"], each["high"]) for each in (action, other_action))
    if bounds != other_bounds:
        return f"the vectors of their actions have the bounds {bounds} and {other_bounds}"
    return ""


def pad(fields: tuple[Description, ...]) -> None:
    classes, longest = (max(field[key] for field in fields) for key in ("classes", "shape"))
    for field in fields:
        field["classes"] = classes
        if field["shape"] != longest:
            field.update(length=field["shape"][0], shape=longest)


def add_ids(descriptions: list[Description]) -> None:
    if any(field["name"] == AGENT_ID for field in descriptions[0]["fields"]):
        return  # the env tells it by itself
    for i, description in enumerate(descriptions):
        field = dict(name=AGENT_ID, kind="constant", dtype="int32", shape=[1], value=i)
        field.update(classes=len(descriptions), source="observation", path=[])
        description["fields"].insert(len(observed(description)), field)


def share_choices(descriptions: list[Description], action_spaces: list[Any]) -> None:
    actions = [description["action"] for description in descriptions]
    shared = [max(options) for options in zip(*(action["choices"] for action in actions))]
    if all(a["choices"] == shared and a.get("mask") == actions[0].get("mask") for a in actions):
        return
    for description, action, space in zip(descriptions, actions, action_spaces):
        if not action.get("mask"):
            description["fields"].append(describe_mask(space, "none"))
        description["fields"][-1].update(own=action["choices"], shared=shared, shape=[sum(shared)])
        action.update(choices=shared, mask=MASK)
