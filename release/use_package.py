"""What check-wheel runs in a new installation, with the files of examples/python_env beside it."""

import shutil
import sys
from pathlib import Path

import gymnasium

import impala

package = Path(impala.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists()
assert shutil.which("go") is None and shutil.which("python3") is None

cartpole = impala.train("cartpole.hcl", out="cartpole")
assert cartpole.summary["status"] == "target"

policy, env = cartpole.policy(), gymnasium.make("CartPole-v1")
observation, info = env.reset(seed=1)
steps, over = 0, False
while not over:
    observation, _, terminated, truncated, info = env.step(policy.act(observation, info=info))
    steps, over = steps + 1, terminated or truncated
assert steps > 100, steps  # random actions last about 22

archery = impala.train(Path(__file__).with_name("archery.hcl"), out="archery")
assert archery.summary["status"] == "target"

for run in (cartpole, archery):
    print(run.folder.name, "{return_mean:.1f} after {steps} steps".format_map(run.summary))
