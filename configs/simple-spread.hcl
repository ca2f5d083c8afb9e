# Three agents of MPE that learn to cover three landmarks, with one policy for all.

steps = 1.5e6 # of all agents together

env "pettingzoo" {
  factory = "mpe2.simple_spread_v4:parallel_env"
}

algorithm "impala" {
  discount = 0.95 # a game has 25 steps
}
