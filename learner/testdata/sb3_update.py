"""Repeats PPO updates with Stable-Baselines3: JSON questions in, JSON answers out.

The loss, the KL stop, the gradient's clip and the optimizer's steps are those of its PPO.train,
and GAE is that of its RolloutBuffer. It has neither V-trace, which is here the paper's explicit
sum, nor our networks, which come from examples/pytorch.
"""

import json
import math
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.utils import FloatSchedule
from torch.distributions import Categorical, Independent, Normal

sys.path.append(str(Path(__file__).parents[2] / "examples" / "pytorch"))
import network

LOGGED = ("policy_gradient_loss", "value_loss", "entropy_loss", "clip_fraction", "approx_kl")


class Policy(network.Network):
    """What PPO.train needs of a policy. Its observations are sequences: slots and their rows."""

    def __init__(self, q):
        m, action, o = q["Model"], q["Action"], q["Optimizer"]
        settings = network.Settings(
            "mlp",
            hidden=m["Hidden"],
            activation=m["Activation"],
            lstm=m["LSTM"],
            separate=m["Separate"],
            tasks=max(m["Tasks"], 1),
        )
        field = network.Field("state", [len(q["Slots"][0]["Rows"]["state"][0])])
        super().__init__(settings, [field], action["Choices"] or [], len(action["Low"] or []))
        weights = {name: torch.tensor(values) for name, values in q["Weights"].items()}
        self.load_state_dict({n: weights[n].view_as(t) for n, t in self.state_dict().items()})
        betas = (o["Beta1"], o["Beta2"])
        self.optimizer = torch.optim.Adam(self.parameters(), betas=betas, eps=o["Epsilon"])
        self.set_training_mode = self.train
        if self.log_std is None:
            del self.log_std

    def unroll(self, slot, rows, state):
        """Yields each row's policy and value, and the state that it leaves."""
        for t in rows:
            previous = (slot.last_action[t, None], slot.last_reward[t, None]) if self.lstm else ()
            state = state * ~slot.first[t]
            head, value, state = self({"state": slot.state[t, None]}, *previous, state=state)
            value = value.flatten()[slot.task, None]
            if hasattr(self, "log_std"):
                yield Independent(Normal(head[0], self.log_std.exp()), 1), value[0], state
            else:
                yield Categorical(logits=head[0]), value[0], state

    def evaluate_actions(self, sequences, _):
        results = []
        for slot, rows in sequences:
            for t, (policy, value, _) in zip(rows, self.unroll(slot, rows, slot.states[rows[0]])):
                if not slot.masked[t]:
                    results.append((value, policy.log_prob(slot.action[t]), policy.entropy()))
        return map(torch.stack, zip(*results))


def gae(slot, gamma, lam):
    """Stable-Baselines3 has no masked rows: at a time limit it adds their value to the reward."""
    steps = [t for t in range(len(slot.reward)) if not slot.masked[t]]
    box = spaces.Box(-1, 1, (1,))
    buffer = RolloutBuffer(len(steps), box, box, "cpu", gae_lambda=lam, gamma=gamma)
    done, nothing = np.array([False]), np.zeros(1)
    for t in steps:
        reward = slot.reward[t] + (gamma * slot.value[t + 1] if slot.masked[t + 1] else 0)
        buffer.add(nothing, nothing, reward.numpy(), done, slot.value[t], slot.log_prob[t])
        done = (slot.terminal[t] | slot.masked[t + 1])[None].numpy()
    buffer.compute_returns_and_advantage(slot.value[-1], done)
    return {t: (buffer.returns[i, 0], buffer.advantages[i, 0]) for i, t in enumerate(steps)}


def vtrace(slot, gamma, p):
    """Equation 1 of Espeholt et al. (2018), with the lambda of their remark 2."""
    rows, lam = len(slot.reward), p["Lambda"]
    rho, r, v = (slot.old_log_prob - slot.log_prob).exp(), slot.reward, slot.value
    g = gamma * ~slot.terminal

    def target(s):
        end = next((t for t in range(s, rows) if slot.masked[t]), rows)
        return v[s] + sum(
            math.prod(g[i] * lam * min(p["CBar"], rho[i]) for i in range(s, t))
            * min(p["RhoBar"], rho[t])
            * (r[t] + g[t] * v[t + 1] - v[t])
            for t in range(s, end)
        )

    def advantage(t):
        ahead = lam * target(t + 1) + (1 - lam) * v[t + 1]
        return min(p["PGRhoBar"], rho[t]) * (r[t] + g[t] * ahead - v[t])

    return {t: (target(t), advantage(t)) for t in range(rows)}


def read_slot(given):
    arrays = {name: torch.tensor(rows) for name, rows in given["Rows"].items()}
    return SimpleNamespace(
        **arrays, task=given["Task"], state_before=torch.tensor([given["State"]])
    )


@torch.no_grad()
def compute_advantages(q, policy, given):
    """Returns a slot with all that the weights before the update make of it."""
    slot = read_slot(given)
    state = slot.state_before
    policies, values, states = zip(*policy.unroll(slot, range(len(slot.first)), state))
    slot.states, slot.value = [state, *states], torch.stack(values)
    if q["OnPolicy"]:
        slot.old_log_prob = slot.log_prob
        slot.targets = gae(slot, q["Discount"], q["VTrace"]["Lambda"])
    else:
        slot.old_log_prob = torch.stack([p.log_prob(a) for p, a in zip(policies, slot.action)])
        slot.targets = vtrace(slot, q["Discount"], q["VTrace"])
    return slot


def minibatches(epoch, slots, length):
    for minibatch in epoch:
        sequences = [(slots[b], range(t, t + length)) for b, t in minibatch]
        steps = [(slot, t) for slot, rows in sequences for t in rows if not slot.masked[t]]
        fixed = [(s.value[t], s.old_log_prob[t], *s.targets[t]) for s, t in steps]
        values, log_probs, returns, advantages = torch.tensor(fixed).float().T
        yield RolloutBufferSamples(sequences, None, values, log_probs, advantages, returns)


def update(q):
    policy, settings, epochs = Policy(q), q["PPO"], iter(q["Epochs"])
    slots = [compute_advantages(q, policy, slot) for slot in q["Slots"]]
    ppo = PPO(
        "MlpPolicy",
        None,
        n_epochs=settings["Epochs"],
        clip_range=FloatSchedule(settings["Clip"]),
        clip_range_vf=FloatSchedule(settings["ValueClip"]) if settings["ValueClip"] else None,
        normalize_advantage=settings["NormalizeAdvantages"],
        ent_coef=q["Costs"]["Entropy"],
        vf_coef=q["Costs"]["Baseline"] / 2,
        max_grad_norm=q["Optimizer"]["MaxGradNorm"] or math.inf,
        target_kl=settings["TargetKL"] or None,
        device="cpu",
        _init_setup_model=False,
    )
    ppo.policy, ppo.action_space = policy, None
    ppo.lr_schedule = FloatSchedule(q["Optimizer"]["LearningRate"])
    ppo.rollout_buffer = SimpleNamespace(
        get=lambda _: minibatches(next(epochs), slots, settings["Sequence"]),
        values=np.zeros(1),  # these two are for its log alone
        returns=np.zeros(1),
    )
    ppo.set_logger(Logger(None, []))
    ppo.train()
    return {
        "Weights": {name: t.flatten().tolist() for name, t in policy.state_dict().items()},
        "Descents": int(policy.optimizer.state[policy.value.bias]["step"]),
        "Log": [float(ppo.logger.name_to_value[f"train/{name}"]) for name in LOGGED],
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    json.dump([update(question) for question in json.load(sys.stdin)], sys.stdout)
