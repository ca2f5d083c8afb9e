# The steps, the networks and the epochs of RLtools' PPO example, which rltools_pendulum.cpp trains.

defaults = 1

steps = 307200 # 75 batches

env "pendulum" {}

model {
  hidden     = [64, 64]
  activation = "relu"
  separate   = true
  log_std    = 0.693 # a standard deviation of 2
}

algorithm "ppo" {
  discount  = 0.9
  lambda    = 0.95
  epochs    = 2
  minibatch = 256
}

optimizer "adam" {
  learning_rate = 1e-3
  epsilon       = 1e-8
  max_grad_norm = 0
}

# RLtools has one thread, and the comparison is of CPU time.
actors {
  count = 1
}

learner {
  schedule = "lockstep"
  batch    = 4
  unroll   = 1024
  threads  = 1
}
