steps = 10000

env "gymnasium" {
  factory    = "rooms:Rooms"
  path       = "."
  kwargs     = { levels = 4 }
  time_limit = 20
  metrics    = ["is_success"]
}

metrics {
  every = 1000
}

evaluation {
  every    = 2000
  episodes = 200
  env      = { kwargs = { first_level = 1000, levels = 1000 } }
}
