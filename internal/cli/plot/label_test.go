package plot

import (
	"fmt"
	"testing"
)

// labelsOf writes a run for each config, in the folders 0, 1 and so on.
func labelsOf(t *testing.T, o Options, configs ...string) (labels []string) {
	t.Helper()
	for i, config := range configs {
		writeRun(t, fmt.Sprint(i), config, 1)
	}
	for _, g := range figureOf(t, o, ".").groups {
		labels = append(labels, g.label)
	}
	return labels
}

func TestLabelsSayWhatWasSet(t *testing.T) {
	const many = "steps = %[1]d\nalgorithm {\ndiscount = %[1]d\nc_bar = %[1]d\nrho_bar = %[1]d\n}"
	for name, c := range map[string]struct {
		options         Options
		configs, labels []string
	}{
		"two settings": {
			configs: []string{"steps = 1\nlearner { batch = 4 }", "steps = 1\nlearner { batch = 8 }", "steps = 2\nlearner { batch = 8 }"},
			labels:  []string{"steps=1, learner.batch=4", "steps=1, learner.batch=8", "steps=2, learner.batch=8"},
		},
		"defaults that follow a kind": {
			configs: []string{
				"algorithm \"impala\" { c_bar = 1 }\noptimizer \"rmsprop\" { anneal = true }",
				"algorithm \"ppo\" { epochs = 4 }\noptimizer \"adam\" { anneal = false }",
				"algorithm \"ppo\" { epochs = 8 }\noptimizer \"adam\" { anneal = false }",
			},
			labels: []string{"algorithm=impala", "algorithm=ppo, algorithm.epochs=4", "algorithm=ppo, algorithm.epochs=8"},
		},
		"defaults that follow a setting": {
			configs: []string{
				"learner {\nbatch = 8\nqueue = 8\n}\ncluster { credits = 1 }\noptimizer { warmup = 1 }",
				"learner {\nbatch = 16\nqueue = 16\n}\ncluster { credits = 2 }\noptimizer { warmup = 2 }",
			},
			labels: []string{"learner.batch=8", "learner.batch=16"},
		},
		"defaults that follow the env": {
			configs: []string{"env \"atari\" { game = \"pong\" }\nmodel { torso = \"nature\" }", "env \"catch\" { size = 5 }\nmodel { torso = \"mlp\" }"},
			labels:  []string{"0", "1"},
		},
		"seeds on different hosts": {
			configs: []string{"seed = 1\nenv \"catch\" {}\nactors { count = 2 }", "seed = 2\nenv \"catch\" {}\nactors { count = 8 }"},
			labels:  []string{"catch"},
		},
		"one seed with different actors": {
			configs: []string{"seed = 1\nactors {\ncount = 2\nenvs = 8\n}", "seed = 1\nactors {\ncount = 8\nenvs = 2\n}"},
			labels:  []string{"actors.count=2", "actors.count=8"},
		},
		"--by": {
			options: Options{By: []string{"actors.count"}},
			configs: []string{"seed = 1\nactors { count = 2 }", "seed = 2\nactors { count = 8 }"},
			labels:  []string{"actors.count=2", "actors.count=8"},
		},
		"a member of a map": {
			configs: []string{`env "gymnasium" { kwargs = { a = 1, "b c" = "x" } }`, `env "gymnasium" { kwargs = { a = 1, "b c" = "y" } }`},
			labels:  []string{"env.kwargs.b c=x", "env.kwargs.b c=y"},
		},
		"an absent setting": {
			configs: []string{"steps = 1\ntarget_return = 5", "steps = 1"},
			labels:  []string{"target_return=5", "no target_return"},
		},
		"many settings": {
			configs: []string{fmt.Sprintf(many, 1), fmt.Sprintf(many, 2)},
			labels:  []string{"algorithm.c_bar=1, and 3 more settings", "algorithm.c_bar=2, and 3 more settings"},
		},
		"no config": {
			configs: []string{"not a config", "not a config"},
			labels:  []string{"0", "1"},
		},
		"--label": {
			options: Options{Labels: []string{"steps=1, duration=1s=a=b", "steps=3=Long", "duration=T"}, By: []string{"steps"}},
			configs: []string{"steps = 2\nduration = \"1s\"", "steps = 2\nduration = \"2s\"", "steps = 3\nduration = \"1s\"", "steps = 1\nduration = \"1s\""},
			labels:  []string{"steps=2, T=1s", "steps=2, T=2s", "Long, T=1s", "a=b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			expect(t, labelsOf(t, c.options, c.configs...), c.labels...)
		})
	}
}

func TestASweepsLabelsAreWhatItVariesInItsOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "results.csv", "replay.slots,seed,steps,folder\n64,1,5,1\n0,1,5,0\n")
	labels := labelsOf(t, Options{}, "replay { slots = 0 }\nlearner { batch = 4 }", "replay { slots = 64 }\nlearner { batch = 16 }")
	expect(t, labels, "replay.slots=64", "replay.slots=0")
}

func TestGroupsThatAreGivenOneLabelKeepTheirColours(t *testing.T) {
	t.Chdir(t.TempDir())
	writeRun(t, "a", "steps = 1", 1)
	writeRun(t, "b", "steps = 2", 1)
	f := figureOf(t, Options{Labels: []string{"steps=1=same", "steps=2=same"}}, ".")
	if lines := f.panels[0].lines; lines[0].series.color() == lines[1].series.color() {
		t.Error("two lines of a panel have one colour")
	}
}
