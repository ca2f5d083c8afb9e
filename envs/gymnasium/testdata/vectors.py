"""One env, alone and in every kind of vector env. Instance i is the same in all of them."""

import itertools
from functools import partial

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

NUMBERS = itertools.count()


class Walk(gymnasium.Env):
    """Its episodes have any length from 1 on, and end in either way. Actions leave a trace."""

    observation_space = spaces.Dict(place=spaces.Box(-99, 99, (2,)), room=spaces.Discrete(4))
    action_space = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))])

    def __init__(self, number=None):
        self.random = np.random.default_rng(next(NUMBERS) if number is None else number)

    def reset(self, seed=None, options=None):
        self.left, self.cut = self.random.integers(1, 9), self.random.random() < 0.6
        self.place = self.random.normal(size=2).astype(np.float32)
        return self.observe()

    def step(self, action):
        assert self.left > 0 and self.mask[action[0]], "it was given an action that no policy chose"
        self.left -= 1
        self.place = self.place[::-1] * np.float32(0.9) + action[1] + np.float32(action[0] - 1)
        observation, info = self.observe()
        over = self.left == 0
        info["was_cut"] = over and self.cut
        if not self.cut:
            info["last"] = {"x": self.place[0]}
        return observation, float(self.place[0]), over and not self.cut, over and self.cut, info

    def observe(self):
        room = self.random.integers(4)
        self.mask = np.arange(3) != room
        return {"place": self.place, "room": room}, {"action_mask": self.mask}


class Signposted(Walk):
    """It shows a text, which a vector env batches as a tuple."""

    observation_space = spaces.Text(2)

    def observe(self):
        observation, info = super().observe()
        return f"r{observation['room']}", info


def signposted(num_envs, mode):
    singles = [partial(Signposted, number) for number in range(num_envs)]
    return VectorWrapper(SyncVectorEnv(singles, autoreset_mode=mode))


def makers(count):
    return [partial(Walk, number) for number in range(count)]


def bare(num_envs, mode):
    return SyncVectorEnv(makers(num_envs), autoreset_mode=mode)


def wrapped(num_envs, mode):
    return VectorWrapper(bare(num_envs, mode))


def in_processes(num_envs, mode):
    return AsyncVectorEnv(makers(num_envs), autoreset_mode=mode)


def of_sb3(n_envs, mode):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

    return VecMonitor(DummyVecEnv(makers(n_envs)))


def of_fixed_size(num_envs=None):
    return bare(3, "NextStep")


def normalized(num_envs):
    return gymnasium.wrappers.vector.NormalizeReward(bare(num_envs, "NextStep"))


def of_normalized(num_envs):
    def make():
        return gymnasium.wrappers.NormalizeObservation(gymnasium.make("CartPole-v1"))

    return AsyncVectorEnv([make] * num_envs)


def undeclared(num_envs, mode):
    vector = wrapped(num_envs, mode)
    vector.metadata = {}
    return vector
