// Package peers compares impala with Sample Factory, Stable-Baselines3, PufferLib and RLtools. The
// work is done in Python, by `make bench-peers`, and docs/performance.md has the method.
package peers
