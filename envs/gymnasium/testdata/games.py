"""Games in which all that PettingZoo allows does happen."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

AGENTS = ["archer", "knight", "scout", "spy"]


class Rules:
    """The agents differ in the length of their vectors and in their numbers of actions."""

    def __init__(self, render_mode=None, limit=14):
        self.metadata = {"render_modes": ["rgb_array"]}
        self.possible_agents, self.render_mode, self.limit = AGENTS[:], render_mode, limit

    def observation_space(self, agent):
        return spaces.Box(-100, 100, (2 + AGENTS.index(agent) % 2,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(3 + AGENTS.index(agent), start=AGENTS.index(agent))

    def begin(self, seed):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.moves, self.total = AGENTS[:3], 0, 0

    def observe(self, agent):
        return np.array([self.moves, self.total % 50, 7], np.float32)[: 2 + AGENTS.index(agent) % 2]

    def info(self, agent):
        options = np.arange(self.action_space(agent).n)
        mask = ((options + self.moves) % 3 != 0).astype(np.int8)
        return {"action_mask": mask, "is_spy": agent == "spy"}

    def take(self, agent, action):
        assert self.info(agent)["action_mask"][action - AGENTS.index(agent)], (agent, action)
        self.total += int(action)

    def reward(self):
        return float((self.total + self.random.integers(5)) % 7 - 3)

    def newcomer(self):
        absent = [agent for agent in AGENTS if agent not in self.agents]
        return self.random.choice(absent).item() if absent and self.random.random() < 0.2 else None

    def render(self):
        return np.full((8, 8, 3), 10 * self.moves % 256, np.uint8)


class Skirmish(Rules, AECEnv):
    """Any agent may have the next turn. Each move rewards all, and may end one or bring one in."""

    def reset(self, seed=None, options=None):
        self.begin(seed)
        self.rewards, self._cumulative_rewards = ({a: 0.0 for a in self.agents} for _ in range(2))
        self.terminations, self.truncations = ({a: False for a in self.agents} for _ in range(2))
        self.choose()

    def choose(self):
        self.infos = {agent: self.info(agent) for agent in self.agents}
        ended = [a for a in self.agents if self.terminations[a] or self.truncations[a]]
        self.agent_selection = self.random.choice(ended or self.agents or [""]).item()

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            assert action is None
            self.agents.remove(agent)
        else:
            self.take(agent, action)
            self.moves += 1
            self._cumulative_rewards[agent] = 0.0
            self.rewards = {each: self.reward() for each in self.agents}
            self._accumulate_rewards()
            self.terminations = {each: self.random.random() < 0.12 for each in self.agents}
            self.truncations = dict.fromkeys(self.agents, self.moves >= self.limit)
        if self.moves < self.limit and (new := self.newcomer()):
            self.agents.append(new)
            self._cumulative_rewards[new] = 0.0
            self.terminations[new] = self.truncations[new] = False
        self.choose()


class Melee(Rules, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.begin(seed)
        return tuple({a: of(a) for a in self.agents} for of in (self.observe, self.info))

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        for agent, action in actions.items():
            self.take(agent, action)
        self.moves += 1
        ended = {agent: self.random.random() < 0.15 for agent in self.agents}
        if self.moves < self.limit and (new := self.newcomer()):
            ended[new] = False
        cut = dict.fromkeys(ended, self.moves >= self.limit)
        self.agents = [agent for agent in ended if not ended[agent] and not cut[agent]]
        observations, infos = ({a: of(a) for a in ended} for of in (self.observe, self.info))
        return observations, {agent: self.reward() for agent in ended}, ended, cut, infos


class Unequal(Melee):
    """The spy has a space that no padding makes like the others'."""

    def __init__(self, part):
        super().__init__()
        self.part = part

    def observation_space(self, agent):
        picture = spaces.Box(0, 255, (9, 9, 3), np.uint8)
        return (
            picture if (agent, self.part) == ("spy", "sight") else super().observation_space(agent)
        )

    def action_space(self, agent):
        vector = spaces.Box(-1, 1, (2,))
        return vector if (agent, self.part) == ("spy", "action") else super().action_space(agent)


class Crowd(Melee):
    def __init__(self):
        super().__init__()
        del self.possible_agents


class Haunted(Melee):
    """Three agents lose 1 in each of three steps, and the fourth never comes."""

    def step(self, actions):
        self.moves += 1
        self.agents = [] if self.moves == 3 else self.agents
        observations, infos = ({a: of(a) for a in actions} for of in (self.observe, self.info))
        over = dict.fromkeys(actions, not self.agents)
        return observations, dict.fromkeys(actions, -1), over, dict.fromkeys(actions, False), infos
