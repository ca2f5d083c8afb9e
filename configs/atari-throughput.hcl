# Atari with no replay, for the most frames a second: on a GPU, with many nodes, or in a benchmark.

steps = 10e6 # 40M frames

env "atari" {
  game = "pong"
}

model {
  torso = "nature"
}

algorithm "impala" {
  discount          = 0.99
  entropy_cost      = 0.01
  lambda            = 1
  ratio_clip        = 0
  normalize_returns = false # the rewards are clipped
}

optimizer "adam" {
  learning_rate = 5e-4
}

learner {
  unroll = 20
  batch  = 32
}
