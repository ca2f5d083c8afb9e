"""Steps a PettingZoo env, Parallel or AEC, in which each possible agent is an instance.

An agent's step runs from one of its turns to the next, or to its end, and has the rewards in
between. In any call that has neither for it, it is AWAY. Once all have ended, the next call begins
a new game.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from impala_actions import decoder
from impala_agents import share
from impala_channel import AWAY, CONTINUE, NEW_GAME, TERMINATED_LATE, TRUNCATED, WAITING
from impala_describe import UnsupportedError, standard
from impala_group import Begun, Rows, Step
from impala_metrics import report
from impala_readings import Readings
from impala_single import as_reward, mask_in
from impala_spaces import Array, MismatchError, brief, fields_of


class Seat(Begun):
    """One agent's place in a game."""

    def __init__(self, env: Any, agent: Any, row: int) -> None:
        self.agent, self.row = agent, row
        self.observation_space = standard(env.observation_space(agent))
        self.action_space = standard(env.action_space(agent))
        self.playing = False
        self.early_reward = 0.0  # from before its first turn, which its first step gets

    def bind(self, rows: Rows) -> None:
        self.rows = rows
        self.decoder = decoder(self.description["action"]["tree"])
        self.writers = [
            (field.writer(out[self.row]), field.source == "observation")
            for field, out in zip(fields_of(self.description["fields"]), rows.observations)
        ]

    def action(self) -> Any:
        return self.decoder.one(self.rows.choices[self.row], self.rows.vectors[self.row])

    def has_news(self) -> bool:
        return bool(self.rows.outcomes[self.row] != AWAY)

    def write(self, observation: Any, info: Any) -> None:
        self.info = info
        try:
            for write, is_observed in self.writers:
                write(observation if is_observed else mask_in(info))
        except MismatchError as error:
            raise MismatchError(f'for the agent "{self.agent}", {error}') from None

    def take_turn(self, observation: Any, reward: Any, info: Any) -> None:
        self.write(observation, info)
        if self.may_get_mask and mask_in(info) is not None:
            self.warn_of_mask()
        if self.playing:
            self.report(CONTINUE, reward)
        else:
            self.playing, self.early_reward = True, as_reward(reward)
            self.rows.outcomes[self.row] = CONTINUE

    def end(self, observation: Any, reward: Any, terminated: bool, info: Any) -> None:
        """An agent that has had no turn has no step either. Its reward still counts in the game."""
        if not self.playing:
            self.rows.rewards[self.row] += as_reward(reward)
            return
        self.playing = False
        report(self.metrics, self.rows.metrics[self.row], info)
        is_cut = not terminated and observation is not None
        if is_cut:  # no action follows, so no mask is needed
            self.write(observation, None)
        self.report(TRUNCATED if is_cut else TERMINATED_LATE, reward)

    def report(self, outcome: int, reward: Any) -> None:
        self.rows.outcomes[self.row] = outcome
        self.rows.rewards[self.row] = as_reward(reward) + self.early_reward
        self.early_reward = 0.0


class Game(Begun):
    def __init__(self, env: Any, seed: int, settings: dict[str, Any], readings: Readings) -> None:
        self.env, self.step, self.restart = env, env.step, env.reset
        first = env.reset(seed=seed)
        self.seats = {agent: Seat(env, agent, i) for i, agent in enumerate(env.possible_agents)}
        self.count = len(self.seats)
        self.describe_seats(settings, readings, self.first_infos(first))
        self.bind(self.own_rows(len(settings["metrics"])))
        self.begin(first)

    def first_infos(self, first: Any) -> Any:
        """Returns each agent's info, given what reset() has."""
        raise NotImplementedError

    def deal(self, first: Any) -> None:
        """Gives out the first turns."""
        raise NotImplementedError

    def play(self) -> None:
        """Takes the actions of those who have their turn, and goes on to the next turns."""
        raise NotImplementedError

    def describe_seats(self, settings: dict[str, Any], readings: Readings, infos: Any) -> None:
        source = "info" if any(mask_in(info) is not None for info in infos.values()) else None
        agents = {}
        for seat in self.seats.values():
            try:
                seat.describe(settings, readings, source)
            except UnsupportedError as error:
                raise UnsupportedError(f'for the agent "{seat.agent}", {error}') from None
            agents[str(seat.agent)] = seat.description
        self.agents = list(agents)
        self.may_get_mask = all(seat.may_get_mask for seat in self.seats.values())
        share(agents, [seat.action_space for seat in self.seats.values()], settings["agent_id"])
        self.description = {**agents[self.agents[0]], "agents": agents}

    def own_rows(self, metrics: int) -> Rows:
        """Returns rows to play in until the shared ones are known."""
        n, action = self.count, self.description["action"]
        fields = fields_of(self.description["fields"], n)
        return Rows(
            restarts=np.zeros(n, np.uint8),
            choices=np.zeros((n, len(action["choices"])), np.int32),
            vectors=np.zeros((n, len(action["low"])), np.float32),
            observations=[np.zeros(field.shape, field.dtype) for field in fields],
            rewards=np.zeros(n, np.float32),
            outcomes=np.full(n, AWAY, np.uint8),
            metrics=np.zeros((n, metrics), np.float32),
        )

    def bind(self, rows: Rows) -> None:
        self.rows = rows
        for seat in self.seats.values():
            seat.bind(rows)

    def seat(self, agent: Any) -> Seat:
        if agent not in self.seats:
            raise MismatchError(f"the agent {agent!r} is not among the env's possible_agents")
        return self.seats[agent]

    def begin(self, first: Any) -> None:
        self.over = False
        self.deal(first)
        if self.over:
            raise MismatchError("after reset(), no agent has a turn")
        self.rows.outcomes[self.rows.outcomes == CONTINUE] = NEW_GAME

    def finish(self) -> None:
        """Ends the game, and with it any agent that has left without saying so."""
        self.over = True
        for seat in self.seats.values():
            seat.end(None, 0.0, terminated=True, info=None)

    def advance(self) -> None:
        if self.rows.outcomes[0] == WAITING:
            return
        self.rows.outcomes[:] = AWAY
        if self.over:
            self.begin(self.restart())
        else:
            self.play()

    def stepper(self, rows: Rows) -> Step:
        """Writes the first turns, and returns the function that steps the game."""
        for out, first in zip(rows.observations, self.rows.observations):
            out[...] = first
        rows.outcomes[:], rows.rewards[:] = self.rows.outcomes, self.rows.rewards
        self.bind(rows)
        return self.advance

    def acting(self) -> list[Seat]:
        return [seat for seat in self.seats.values() if seat.playing and seat.has_news()]

    def first_fields(self) -> dict[str, Array]:
        row = next((seat.row for seat in self.acting()), 0)
        names = [field["name"] for field in self.description["fields"]]
        return {name: rows[row] for name, rows in zip(names, self.rows.observations)}

    def try_step(self, choices: Array, vectors: Array) -> Any:
        """The first agent to act takes the choices. Each other takes the first that it may."""
        self.rows.choices[:], self.rows.vectors[:] = choices, vectors
        if self.description["action"].get("mask"):
            ends = np.cumsum(self.description["action"]["choices"])[:-1]
            for seat in self.acting()[1:]:
                masks = np.split(self.rows.observations[-1][seat.row], ends)
                self.rows.choices[seat.row] = [mask.argmax() for mask in masks]
        self.advance()
        for seat in self.acting():
            if mask_in(seat.info) is not None:
                self.action_space = seat.action_space
                return mask_in(seat.info)
        return None


class TurnBasedGame(Game):
    """PettingZoo's AEC API."""

    turn: Seat | None = None

    def first_infos(self, first: Any) -> Any:
        return self.env.infos

    def deal(self, first: Any) -> None:
        self.turn = None
        self.play()

    def play(self) -> None:
        env = self.env
        if self.turn:
            self.step(self.turn.action())
        self.turn = None
        while env.agents:
            seat = self.seat(env.agent_selection)
            if seat.has_news():  # it has ended and come back, which takes two calls to say
                return
            observation, reward, terminated, truncated, info = env.last()
            if not (terminated or truncated):
                seat.take_turn(observation, reward, info)
                self.turn = seat
                return
            seat.end(observation, reward, terminated, info)
            self.step(None)
        self.finish()


class ParallelGame(Game):
    def first_infos(self, first: Any) -> Any:
        if not (isinstance(first, tuple) and len(first) == 2):
            raise MismatchError(f"reset() should give (observations, infos), not {brief(first)}")
        return first[1]

    def deal(self, first: Any) -> None:
        self.take_in(first[0], {}, {}, {}, first[1])

    def play(self) -> None:
        actions = {agent: seat.action() for agent, seat in self.seats.items() if seat.playing}
        result = self.step(actions)
        if not (isinstance(result, (tuple, list)) and len(result) == 5):
            expected = "(observations, rewards, terminations, truncations, infos)"
            raise MismatchError(f"step() should give {expected}, not {brief(result)}")
        self.take_in(*result)

    def take_in(self, observations: Any, rewards: Any, ended: Any, cut: Any, infos: Any) -> None:
        live = {self.seat(a) for a in self.env.agents if not (ended.get(a) or cut.get(a))}
        for agent, seat in self.seats.items():
            reward = rewards.get(agent, 0.0)
            if seat not in live:
                terminated = ended.get(agent) or not cut.get(agent)
                seat.end(observations.get(agent), reward, terminated, infos.get(agent))
            elif agent in observations:
                seat.take_turn(observations[agent], reward, infos.get(agent))
            else:
                raise MismatchError(f'the agent "{agent}" is in env.agents, but has no observation')
        self.over = not live


def game_of(env: Any, seed: int, settings: dict[str, Any], readings: Readings) -> Game:
    kind = TurnBasedGame if hasattr(env, "last") else ParallelGame
    return kind(env, seed, settings, readings)
