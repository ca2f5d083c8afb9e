package population

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/impala/impala/internal/store/runfolder"
)

// state is population.json. To write it is what ends a round: whatever a kill interrupts before then is decided again,
// and whatever it interrupts afterwards is completed.
type state struct {
	Rounds  int      `json:"rounds"` // that have ended
	Steps   int64    `json:"steps"`  // of a member, at the end of the last
	Best    int      `json:"best_member"`
	Members []member `json:"members"`
	Lineage []Change `json:"lineage"`
}

// member is what a population knows of a member beyond its folder.
type member struct {
	Settings Settings `json:"settings"`
	Fitness  *float64 `json:"fitness"` // the latest that is known of its weights
	Since    mark     `json:"since"`
}

// Change is a line of population.jsonl.
type Change struct {
	Steps    int64    `json:"steps"`
	Member   int      `json:"member"`
	From     *int     `json:"from"` // the member that it has copied, or nil
	Settings Settings `json:"settings"`
}

// readState returns the state of the population in dir.
func readState(dir string) (*state, error) {
	s := &state{}
	if err := runfolder.ReadPopulation(dir, s); err != nil {
		return nil, err
	}
	if s.Best < 0 || s.Best >= len(s.Members) {
		return nil, fmt.Errorf("the population.json of %s is damaged: it has no member %d", dir, s.Best)
	}
	return s, nil
}

func (s *state) write(folder *runfolder.Folder) error {
	var lineage bytes.Buffer
	for _, change := range s.Lineage {
		if err := json.NewEncoder(&lineage).Encode(change); err != nil {
			return err
		}
	}
	return folder.WritePopulation(s, lineage.Bytes())
}

// setKeys gives each member the keys of start, and its values where the member has none: all in a new population, and those
// that a resume has added to population.mutate.
func (s *state) setKeys(start Settings) {
	for i, m := range s.Members {
		settings := maps.Clone(start)
		for key := range settings {
			if value, ok := m.Settings[key]; ok {
				settings[key] = value
			}
		}
		s.apply(i, decision{settings: settings})
	}
}

// apply enters a decision in the lineage, unless it changes nothing.
func (s *state) apply(i int, d decision) {
	m := &s.Members[i]
	if d.from != nil || m.Settings == nil || !maps.Equal(d.settings, m.Settings) {
		s.Lineage = append(s.Lineage, Change{Steps: s.Steps, Member: i, From: d.from, Settings: d.settings})
	}
	m.Settings = d.settings
}

// chooseBest takes the fittest of the members that have not failed. A tie leaves it as it is.
func (s *state) chooseBest(failed func(member int) bool) {
	for i, m := range s.Members {
		best := s.Members[s.Best]
		fitter := m.Fitness != nil && (best.Fitness == nil || *m.Fitness > *best.Fitness)
		if !failed(i) && (fitter || failed(s.Best)) {
			s.Best = i
		}
	}
}

// next returns a copy for the end of a round. It replaces this state only once it has been written.
func (s *state) next() *state {
	return &state{Rounds: s.Rounds + 1, Steps: s.Steps, Best: s.Best, Members: slices.Clone(s.Members), Lineage: slices.Clone(s.Lineage)}
}
