# The network and the batch of PufferLib's puffer_cartpole, which ../puffer_cartpole.py trains.

steps = 10e9

env "cartpole" {
  time_limit = 200
}

model {
  torso  = "mlp"
  hidden = [128]
  lstm   = 128
}

algorithm "impala" {
  discount     = 0.95
  entropy_cost = 0.001
}

optimizer "adam" {
  learning_rate = 2e-3
}

actors {
  count = 2
  envs  = 256
}

learner {
  unroll = 64
  batch  = 512
}
