# Tic-tac-toe from PettingZoo, learned by self-play. `impala eval DIR --opponent random --episodes 1000` shows how well.

steps = 2.5e6

env "pettingzoo" {
  factory = "pettingzoo.classic.tictactoe_v3:raw_env" # with no wrappers that check the moves, as the mask allows only legal ones
}

# All of the run's past policies stay, so that weak moves are still answered.
selfplay {
  pool = 32
}

model {
  torso      = "mlp"
  hidden     = [256, 256]
  activation = "relu"
}

algorithm "impala" {
  entropy_cost = 0.12 # or both sides would soon play one draw over and over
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
