"""Plays a game with the loops of PettingZoo's manual, and prints each agent's steps.

Its arguments are a factory, a seed, and each agent's moves as JSON. It stops when one has run out.
"""

import importlib
import json
import sys
from contextlib import suppress

import numpy as np

module, _, factory = sys.argv[1].partition(":")
env = getattr(importlib.import_module(module), factory)()
seed, moves = int(sys.argv[2]), dict(zip(env.possible_agents, map(iter, json.loads(sys.argv[3]))))
steps = {agent: [] for agent in env.possible_agents}
acted, early = {}, {}


def numbers(observation):
    array = observation["observation"] if isinstance(observation, dict) else observation
    return np.ravel(array).tolist()


def arrive(agent, observation, reward, terminated, truncated):
    """Completes the agent's last step. A reward from before its first turn goes to its first."""
    if agent not in acted:
        early[agent] = 0 if terminated or truncated else reward
        return
    step = {
        **acted.pop(agent),
        "Reward": reward + early.pop(agent, 0),
        "Terminated": bool(terminated),
    }
    if truncated and not terminated:
        step["Last"] = numbers(observation)
    steps[agent].append(step)


def act(agent, observation):
    move = next(moves[agent])
    acted[agent] = {"Observation": numbers(observation), "Move": move}
    return env.action_space(agent).start + move


def play_turns():
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        arrive(agent, observation, reward, terminated, truncated)
        env.step(None if terminated or truncated else act(agent, observation))


def play_together(observations):
    while env.agents:
        observations, *results, _ = env.step({a: act(a, observations[a]) for a in env.agents})
        for agent, observation in observations.items():
            arrive(agent, observation, *(result[agent] for result in results))


with suppress(StopIteration):
    while True:
        first, seed = env.reset(seed=seed), None
        early.clear()
        play_together(first[0]) if first else play_turns()
print(json.dumps(list(steps.values())))
