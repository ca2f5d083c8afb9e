# The figures of docs/tasks.md and docs/pettingzoo.md. The games' runs stay in GAMES_OUT, and a second call goes on from them.

TASK_SEEDS ?= 1 2 3
GAME_SEEDS ?= 1
GAMES_OUT  ?= runs/games

.PHONY: bench-tasks bench-games

bench-tasks: build tools
	PATH="$(CURDIR)/$(dir $(PYTHON)):$$PATH" $(PYTHON) bench/tasks/scales.py bin/impala $(TASK_SEEDS)

bench-games: build tools
	for seed in $(GAME_SEEDS); do $(PYTHON) bench/games/judge.py bin/impala '$(GAMES_OUT)' $$seed $(NAMES) || exit; done
