# Tic-tac-toe from PettingZoo, learned by self-play. `impala eval DIR --opponent random --episodes 1000` shows how well.

steps = 3e6

env "pettingzoo" {
  factory = "pettingzoo.classic.tictactoe_v3:raw_env" # without the wrappers that check moves, as the mask allows only legal ones
}

selfplay {
  pool     = 32 # all of the run's past policies, so that weak moves are still answered
  fraction = 0.5
}

model {
  hidden = [128, 128]
}

algorithm "impala" {
  entropy_cost = 0.1
}
