# Balancing one pole and swinging another up. The rewards of one are 1,000 times those of the other.

steps = 6e5

env "gymnasium" {
  factory = "poles:make"
  path    = "."

  tasks = {
    acrobot  = { kwargs = { id = "Acrobot-v1", scale = 1 } }
    cartpole = { kwargs = { id = "CartPole-v1", scale = 1000 } }
  }
}
