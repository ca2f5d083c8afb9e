# MuJoCo's locomotion tasks. The first run installs MuJoCo, unless the active Python has it.
# For another task, pass --set env.id=Hopper-v5, for example.

steps = 1e6

env "gymnasium" {
  id = "HalfCheetah-v5"
}

model {
  log_std = -0.3
}

# With a shorter horizon, a lunge that ends in a fall looks as good as a gait.
algorithm "impala" {
  discount     = 0.995
  entropy_cost = 0
}

optimizer "adam" {
  learning_rate = 7e-4
}

learner {
  unroll = 32
  batch  = 16
}

# The env is slower than the learner, so each step is used eight times.
replay {
  slots    = 512
  fraction = 0.875
}

actors {
  count = 1
  envs  = 8
}
