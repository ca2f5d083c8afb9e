# One policy for three Atari games. For others, edit env.tasks, or pass --set env.tasks.pong.game=pong, for example.
# The metrics have each game's return, and the mean and the median of the human-normalised scores.

steps = 2e6 # of all games together

env "atari" {
  full_action_set = true # as in the paper, so that an action means the same in every game

  tasks = {
    breakout = { game = "breakout" }
    qbert    = { game = "qbert" }
    seaquest = { game = "seaquest" }
  }
}

model {
  torso = "nature"
}

algorithm "impala" {
  discount          = 0.99
  entropy_cost      = 0.01
  lambda            = 0.95
  normalize_returns = true # PopArt, for each game
}

optimizer "adam" {
  learning_rate = 4e-4
}

learner {
  unroll = 20
  batch  = 16
}

# Each step is learned from twice.
replay {
  slots    = 320
  fraction = 0.5
}

actors {
  count = 2
  envs  = 9
}
