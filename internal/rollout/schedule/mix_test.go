package schedule

import (
	"testing"

	"github.com/impala/impala/internal/base/rng"
)

func TestEveryHostHasWholeGamesOfEveryTask(t *testing.T) {
	random := rng.New(1)
	optional := func(most int) Optional { return Optional{Value: 1 + random.IntN(most), Given: random.IntN(2) == 0} }
	for range 2000 {
		r := Request{FreshTrajectories: 1 + random.IntN(64), Actors: optional(8), EnvsEach: optional(20), Mix: Mix{Agents: random.IntN(5), Tasks: random.IntN(12)}}
		cpus := 1 + random.IntN(16)
		host := Async{}.Actors(r, cpus)
		for _, a := range []Actors{host, Async{}.NodeActors(r, cpus, 0), Async{}.ShareActors(r, host, 2)} {
			if a.EnvsEach%r.agents() != 0 || a.Envs() < r.agents()*r.Tasks || a.EnvsEach >= r.agents()*r.Tasks && !r.IsEven(a.Envs()) {
				t.Fatalf("%+v has the actors %+v", r, a)
			}
		}
		again := r
		again.Actors, again.EnvsEach = Optional{Value: host.Count, Given: true}, Optional{Value: host.EnvsEach, Given: true}
		if stored := (Async{}).Actors(again, cpus); stored != host {
			t.Fatalf("%+v has the actors %+v, and from its stored config %+v", r, host, stored)
		}
	}
}

func TestARoundThatIsFittedCanBePlayed(t *testing.T) {
	random := rng.New(1)
	for range 5000 {
		count, each := 1+random.IntN(4), 1+random.IntN(12)
		r := Request{
			BatchTrajectories: count * each, BatchGiven: true, Listens: random.IntN(2) == 0,
			Actors: Optional{Value: count, Given: random.IntN(2) == 0}, EnvsEach: Optional{Value: each, Given: random.IntN(2) == 0},
		}
		if (Lockstep{}).Check(r) != nil {
			continue
		}
		if batch, _ := (Lockstep{}).FitRound(r, 1); batch != r.BatchTrajectories {
			t.Fatalf("%+v needs no room, and gets a batch of %d", r, batch)
		}
		r.Mix = Mix{Agents: random.IntN(5), Tasks: random.IntN(7)}
		asked := r
		r.BatchTrajectories, r.EnvsEach.Value = Lockstep{}.FitRound(r, 1)
		a := Lockstep{}.Actors(r, 1+random.IntN(8))
		if refusal := (Lockstep{}).Check(r); refusal != nil || a.EnvsEach%r.agents() != 0 || r.BatchTrajectories < r.agents()*r.Tasks {
			t.Fatalf("%+v has become %+v, with the actors %+v: %v", asked, r, a, refusal)
		}
	}
}
