package driver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/run/runtest"
	"github.com/impala/impala/internal/testkit"
)

func catch(t *testing.T, runs int, overrides ...string) Variant {
	return Variant{Config: runtest.Config(t, "catch.hcl", append([]string{"learner.device=cpu", "actors.count=1"}, overrides...)...), Runs: runs}
}

func planOf(t *testing.T, o Options, variants ...Variant) *Plan {
	t.Helper()
	p, err := NewPlan(t.Context(), variants, o)
	testkit.Must(t, err)
	return p
}

func TestAsManyRunAtOnceAsHaveRoom(t *testing.T) {
	for name, c := range map[string]struct {
		variant      Variant
		options      Options
		atOnce, cpus int
	}{
		"one for each CPU":            {variant: catch(t, 20), atOnce: 8, cpus: 1},
		"few runs divide the CPUs":    {variant: catch(t, 2), atOnce: 2, cpus: 4},
		"two actors take two CPUs":    {variant: catch(t, 20, "actors.count=2"), atOnce: 4, cpus: 2},
		"more actors than CPUs":       {variant: catch(t, 20, "actors.count=12"), atOnce: 1, cpus: 8},
		"the memory holds two":        {variant: catch(t, 20, "memory.limit=200MiB"), atOnce: 2, cpus: 4},
		"nodes know a port":           {variant: catch(t, 20, "cluster.listen=127.0.0.1:7100"), atOnce: 1, cpus: 8},
		"the user chooses the CPUs":   {variant: catch(t, 20), options: Options{CPUs: 3}, atOnce: 2, cpus: 3},
		"the user allows only a pair": {variant: catch(t, 20), options: Options{AtOnce: 2}, atOnce: 2, cpus: 4},
	} {
		c.options.Host = runtest.Host(8)
		if p := planOf(t, c.options, c.variant); p.AtOnce != c.atOnce || p.shares[0].CPUs != c.cpus {
			t.Errorf("%s: %d at once with %d CPUs each, want %d with %d", name, p.AtOnce, p.shares[0].CPUs, c.atOnce, c.cpus)
		}
	}
}

func TestAPopulationHasTheHostAloneAndIsPlannedWithItsMembers(t *testing.T) {
	o := Options{Host: runtest.Host(8)}
	members := catch(t, 4, "population.size=4", "population.mutate=optimizer.learning_rate")
	inner := planOf(t, o, members)
	p := planOf(t, o, Variant{Config: members.Config, Runs: 3, DrivesMembers: true})
	if p.AtOnce != 1 || p.shares[0].CPUs != 8 || p.HostBytes != inner.HostBytes+p.DriverBytes {
		t.Errorf("the plan is %+v, and that of one population %+v", p, inner)
	}
}

func TestAVariantHasThePlanThatItWouldHaveAlone(t *testing.T) {
	evaluated := func() Variant { return catch(t, 1, "evaluation.episodes=8") }
	spec, err := run.ProbeEnv(t.Context(), evaluated().Config, runtest.Host(1))
	testkit.Must(t, err)
	alone, err := plan.New(spec)
	testkit.Must(t, err)
	p := planOf(t, Options{Host: runtest.Host(1)}, catch(t, 1), evaluated())
	if without, with := p.shares[0].planBytes, p.shares[1].planBytes; with != alone.HostBytes || with <= without {
		t.Errorf("with an evaluation it takes %d bytes, without one %d, and alone %d", with, without, alone.HostBytes)
	}
}

func TestAVariantThatDoesNotFitAloneIsRefused(t *testing.T) {
	variants := []Variant{catch(t, 1, "memory.limit=100MiB"), catch(t, 1, "memory.limit=100MiB", "model.hidden=[2048,2048]")}
	_, err := NewPlan(t.Context(), variants, Options{Host: runtest.Host(2)})
	if mistake, ok := errors.AsType[*VariantError](err); !ok || mistake.Variant != 1 || !strings.Contains(err.Error(), "memory.limit, less") {
		t.Errorf("the error is %v", err)
	}
}

// In whatever order runs of different sizes start and end, those that are alive keep to the CPUs, the limit and the plan.
func TestTheRunsThatAreAliveKeepToThePlan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		cpus, limit := 2+random.IntN(15), 200+random.IntN(800)
		var variants []Variant
		var waiting []int
		for i := range 3 {
			width := 64 << random.IntN(5)
			variants = append(variants, catch(t, 1+random.IntN(8), fmt.Sprintf("memory.limit=%dMiB", limit),
				fmt.Sprintf("model.hidden=[%d,%[1]d]", width), fmt.Sprint("actors.count=", 1+random.IntN(2))))
			waiting = append(waiting, slices.Repeat([]int{i}, variants[i].Runs)...)
		}
		p := planOf(t, Options{Host: runtest.Host(cpus)}, variants...)
		r := room{ports: map[int]bool{}}
		var alive []seat
		for len(waiting) > 0 {
			waiting = slices.DeleteFunc(waiting, func(variant int) bool {
				s, ok := r.take(p.shares[variant])
				if ok {
					alive = append(alive, s)
				}
				return ok
			})
			own := p.DriverBytes - (p.AtOnce-len(alive))*keeperBytes
			planned, allowed, busy := own, own, 0
			for _, s := range alive {
				planned, allowed, busy = planned+s.planBytes, allowed+s.Bytes, busy+s.CPUs
			}
			if len(alive) > p.AtOnce || planned > p.HostBytes || max(allowed, p.HostBytes) > limit<<20 || busy > cpus {
				t.Fatalf("%d runs have %d of %d CPUs, plans of %d bytes and limits of %d under the plan %+v", len(alive), busy, cpus, planned, allowed, p)
			}
			i := random.IntN(len(alive))
			r.leave(alive[i])
			alive = slices.Delete(alive, i, i+1)
		}
	}
}

func TestRunsAreSpreadOverTheGPUsAsFarAsTheyFit(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "4,6")
	gpus := []cuda.GPU{{Bytes: 10}, {Bytes: 10}}
	anywhere, second, both := gpuNeed{bytes: 4, learners: 1, anyWillDo: true}, gpuNeed{bytes: 4, learners: 1, first: 1}, gpuNeed{bytes: 3, learners: 2}
	if got := []int{anywhere.atOnce(gpus), second.atOnce(gpus), both.atOnce(gpus)}; !slices.Equal(got, []int{4, 2, 3}) {
		t.Errorf("the GPUs hold %v runs", got)
	}
	r := room{freeOnGPU: freeBytesOf(gpus), ports: map[int]bool{}}
	var seen []string
	for {
		s, ok := r.take(share{atOnce: 100, gpu: anywhere})
		if !ok {
			break
		}
		seen = append(seen, strings.Join(s.variables()[1:], ""))
	}
	if want := []string{"", "CUDA_VISIBLE_DEVICES=6", "", "CUDA_VISIBLE_DEVICES=6"}; !slices.Equal(seen, want) {
		t.Errorf("the runs have the variables %q, want %q", seen, want)
	}
}

func TestEachRunThatIsAliveHasAPortOfItsOwn(t *testing.T) {
	p := planOf(t, Options{Host: runtest.Host(2)}, catch(t, 3, "metrics.listen=9090"))
	r := room{ports: map[int]bool{}}
	first, _ := r.take(p.shares[0])
	second, _ := r.take(p.shares[0])
	r.leave(first)
	third, _ := r.take(p.shares[0])
	got := slices.Concat(first.overrides(), second.overrides(), third.overrides())
	if want := []string{"metrics.listen=127.0.0.1:9090", "metrics.listen=127.0.0.1:9091", "metrics.listen=127.0.0.1:9090"}; !slices.Equal(got, want) {
		t.Errorf("the runs have %q, want %q", got, want)
	}
}
