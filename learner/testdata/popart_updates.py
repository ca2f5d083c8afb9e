"""Repeats IMPALA's updates with PopArt in PyTorch: JSON questions in, JSON answers out.

It follows Hessel et al. (2018) to the letter: V-trace runs on the unnormalised values, and the
statistics are a first and a second moment. impala normalises the rewards instead.
"""

import json
import math
import sys

import torch
from sb3_update import Policy, read_slot, vtrace


def loss_and_targets(q, policy, slot, mu, sigma):
    steps = [t for t in range(len(slot.reward)) if not slot.masked[t]]
    policies, n, _ = zip(*policy.unroll(slot, range(len(slot.first)), slot.state_before))
    with torch.no_grad():
        slot.value = sigma * torch.stack(n).double() + mu
        slot.old_log_prob = torch.stack([p.log_prob(a) for p, a in zip(policies, slot.action)])
        returns = vtrace(slot, q["Discount"], q["VTrace"])
    loss = 0
    for t in steps:
        target, advantage = returns[t]
        ratio = (slot.old_log_prob[t] - slot.log_prob[t]).exp()
        clipped = ratio.clamp(1 - q["RatioClip"], 1 + q["RatioClip"])
        if q["RatioClip"] and clipped * advantage < ratio * advantage:  # PPO's surrogate is flat
            advantage = 0
        loss += (
            -policies[t].log_prob(slot.action[t]) * advantage / sigma
            + q["Costs"]["Baseline"] / 2 * ((target - mu) / sigma - n[t]) ** 2
            - q["Costs"]["Entropy"] * policies[t].entropy()
        )
    return loss, [(float(returns[t][0]), float(slot.value[t])) for t in steps]


class Task:
    def __init__(self, start):
        self.mu, self.sigma = start["mean"], math.sqrt(start["variance"])
        self.weight = start["weight"]
        # These are still biased towards 0.
        self.first, self.second = self.weight * self.mu, self.weight * (self.sigma**2 + self.mu**2)

    def update(self, targets, weights, bias):
        beta = 1 - math.exp(-len(targets) / 2**16)
        self.weight = (1 - beta) * self.weight + beta
        self.first = (1 - beta) * self.first + beta * float(targets.mean())
        self.second = (1 - beta) * self.second + beta * float(targets.square().mean())
        mu = self.first / self.weight
        sigma = math.sqrt(self.second / self.weight - mu**2)
        weights *= self.sigma / sigma
        bias.copy_((self.sigma * bias + self.mu - mu) / sigma)
        self.mu, self.sigma = mu, sigma


def updates(q):
    policy, slots = Policy(q), [read_slot(slot) for slot in q["Slots"]]
    policy.optimizer.param_groups[0]["lr"] = q["Optimizer"]["LearningRate"]
    tasks = [Task(start) for start in q["Start"]]
    for _ in range(q["Updates"]):
        results = [
            loss_and_targets(q, policy, s, tasks[s.task].mu, tasks[s.task].sigma) for s in slots
        ]
        policy.optimizer.zero_grad()
        sum(loss for loss, _ in results).backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), q["Optimizer"]["MaxGradNorm"])
        policy.optimizer.step()

        normalized = []
        for i, task in enumerate(tasks):
            own = [p for slot, (_, pairs) in zip(slots, results) if slot.task == i for p in pairs]
            pairs = torch.tensor(own, dtype=torch.float64)
            normalized.append((pairs - task.mu) / task.sigma)
            with torch.no_grad():
                task.update(pairs[:, 0], policy.value.weight[i], policy.value.bias[i])
    targets, values = torch.cat(normalized).T
    return {
        "Weights": {name: t.flatten().tolist() for name, t in policy.state_dict().items()},
        "Scales": [[task.mu, task.sigma] for task in tasks],
        "ExplainedVariance": float(1 - (targets - values).var() / targets.var()),
    }


torch.set_num_threads(1)
json.dump([updates(question) for question in json.load(sys.stdin)], sys.stdout)
