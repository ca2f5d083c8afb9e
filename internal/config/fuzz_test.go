package config

import (
	"errors"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// FuzzLoad holds what loads to what checkpoints, actors and nodes rely on: it is rendered, and loads as itself.
func FuzzLoad(f *testing.F) {
	f.Add("steps = 1e6\nenv \"maze\" {\n  name = \"a\\n$${b}\"\n  rewards = { goal = 1.5 }\n}\n", "env.rewards.trap=-1")
	f.Add("env \"room\" {}\nalgorithm \"ppo\" { epochs = 2 }\nlearner {\n  schedule = \"lockstep\"\n  batch = 12\n}\n", "model.hidden=[8,8]")
	f.Add("env \"room\" {}\nmemory { limit = \"1.5GB\" }\nreplay { slots = 100 }\ncluster { listen = \":0\" }\n", "duration=1h30m")
	f.Add("env \"maze\" { name = \"e\u0301\u212b⸙000041\" }\nmodel { hidden = [for n in [1, 2] : \"${n}\" * 8] }", "env.rewards.n\u0303=1e40")
	f.Add("env \"maze\" {\n  tasks = { a = { name = \"b\", time_limit = 5 }, \"ö, p\" = {} }\n}\nselfplay {}\n", "env.tasks.c.resize=[8,8]")
	f.Add("env \"maze\" {}\nevaluation {\n  every = \"10k\"\n  env = { size = 9 }\n}\npopulation {}\n", "checkpoint.every=1e5")
	f.Fuzz(func(t *testing.T, text, override string) {
		c, err := Load(Source{Name: "fuzz.hcl", Text: []byte(text)}, []string{override})
		if err != nil {
			if problems, _ := errors.AsType[Problems](err); len(problems) == 0 {
				t.Fatalf("%q has no place", err)
			}
			return
		}
		testkit.Must(t, c.Env.SettleTasks())
		rendered, err := c.Render()
		testkit.Must(t, err)
		c, err = Load(Source{Name: "rendered.hcl", Text: []byte(rendered)}, nil)
		if err != nil {
			t.Fatalf("%v, in\n%s", err, rendered)
		}
		if again, err := c.Render(); err != nil || again != rendered {
			t.Fatalf("%s\nloads as\n%s", rendered, again)
		}
	})
}
