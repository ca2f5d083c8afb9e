# The table of docs/population.md.

POPULATION_FACTOR ?= 2
POPULATION_SEEDS  ?= 1 2 3

.PHONY: bench-population

bench-population: build
	python3 bench/population/rescue.py bin/impala $(POPULATION_FACTOR) $(POPULATION_SEEDS)
