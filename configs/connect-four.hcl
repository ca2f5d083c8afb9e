# Connect Four from PettingZoo, learned by self-play. `impala eval DIR --opponent random --episodes 1000` shows how well.

steps = 2.5e6

env "pettingzoo" {
  factory = "pettingzoo.classic.connect_four_v3:raw_env" # with no wrappers that check the moves, as the mask allows only legal ones

  channels  = "last"
  normalize = false # the board is zeros and ones
}

# All of the run's past policies stay, so that weak moves are still answered.
selfplay {
  pool = 32
}

# A window of 4 x 4 holds any line of four, wherever it lies.
model {
  torso    = "nature"
  channels = [96]
  kernels  = [4]
  strides  = [1]
  hidden   = [96]
  joined   = []
}

algorithm "impala" {
  discount     = 0.85 # so that it wins as soon as it can
  entropy_cost = 0.08 # so that it meets many positions
}

optimizer "adam" {
  learning_rate = 2e-3
}

learner {
  unroll = 16
  batch  = 64
}

# The game is slower than the learner, so each step is learned from four times.
replay {
  slots    = 1024
  fraction = 0.75
}

actors {
  envs = 16 # 8 games
}
