"""Envs for the tests of faults. They import no Gymnasium, and so start quickly."""

import os
import random
import resource
import time

import numpy as np


class Discrete:
    def __init__(self, n):
        self.n, self.shape, self.dtype = n, (), np.int64


class Relay:
    """The twin of the env in relay_test.go."""

    observation_space, action_space = Discrete(4), Discrete(4)

    def reset(self):
        time.sleep(0.002)
        self.steps, self.baton, self.cue = 0, 0, random.randrange(4)
        return self.cue

    def step(self, action):
        reward = int(action == self.cue) - self.baton
        self.steps += 1
        over = self.steps == 7
        self.baton = 0 if over else random.randint(1, 1 << 12) / (1 << 16)
        self.cue = random.randrange(4)
        return self.cue, reward + self.baton, over, {}


class Faulty(Relay):
    """Goes wrong from its step `after` on, or when it is made if that is 0."""

    def __init__(self, fault, after):
        self.fault, self.left, self.hoard = fault, after, []
        self.misbehave()

    def step(self, action):
        self.left -= 1
        self.misbehave()
        return super().step(action)

    def misbehave(self):
        if self.left > 0:
            return
        if self.fault == "hang":
            time.sleep(3600)
        elif self.fault == "crash":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.abort()
        elif self.fault == "leak":
            time.sleep(0.005)
            self.hoard.append(b"x" * (128 << 10))
        elif self.fault == "print":
            print("chatter from the env", flush=True)
