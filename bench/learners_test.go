package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// startOnCore pins the program, and all that it starts, to one core.
func (p program) startOnCore(b *testing.B, core int, args ...string) *process {
	return program("taskset").start(b, append([]string{"--cpu-list", fmt.Sprint(core), string(p)}, args...)...)
}

// BenchmarkLearners trains the ResNet on Pong with one learner on one core, and with two on a core each, which share
// the same batch. Two separate runs side by side show how much of a loss is the machine's.
func BenchmarkLearners(b *testing.B) {
	impala, python := build(b), "env.python="+testkit.Python(b)
	trainOnCore := func(core int, more ...string) training {
		settings := append([]string{python, "model.torso=resnet", "actors.count=1", "actors.envs=16", "learner.threads=1", "duration=40s"}, more...)
		dir := b.TempDir()
		return training{process: impala.startOnCore(b, core, append(configured("train", "atari-throughput.hcl", settings), "--out", dir)...), dir: dir}
	}
	for b.Loop() {
		f := figures{}
		for range 3 {
			one := trainOnCore(0).last().StepsPerSecond

			first := trainOnCore(0, "learner.count=2", "cluster.listen=127.0.0.1:0")
			first.joinFile()
			second := impala.startOnCore(b, 1, "learner", "--join", filepath.Join(first.dir, "join.json"), "--set", python)
			two := first.last()
			second.wait()

			left, right := trainOnCore(0), trainOnCore(1)
			apart := left.last().StepsPerSecond + right.last().StepsPerSecond

			f.note("one-steps/s", one)
			f.note("%two-learners", 100*two.StepsPerSecond/(2*one))
			f.note("%two-runs", 100*apart/(2*one))
			f.note("%all-reduce", 100**two.AllReduceShare)
			f.note("B/update", float64(*two.AllReduceBytes)/float64(two.Updates))
		}
		f.report(b)
	}
}

// BenchmarkServer trains Pong on the CPU with the actors' own inference and with a server in turn, five times.
func BenchmarkServer(b *testing.B) {
	impala, python := build(b), "env.python="+testkit.Python(b)
	for b.Loop() {
		f := figures{}
		for range 5 {
			local := impala.train(b, "atari-throughput.hcl", python, "duration=12s", "actors.inference=local").last()
			served := impala.train(b, "atari-throughput.hcl", python, "duration=12s", "actors.inference=server").last()
			f.note("local-steps/s", local.StepsPerSecond)
			f.note("%rate", 100*served.StepsPerSecond/local.StepsPerSecond)
			f.note("more-lag", *served.PolicyLag-*local.PolicyLag)
		}
		f.report(b)
	}
}
