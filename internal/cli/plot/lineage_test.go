package plot

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// writePopulation gives it the members 0, 2 and 10, each of which ends with its number plus the seed as its return.
func writePopulation(t *testing.T, dir string, seed, best int) string {
	t.Helper()
	for _, member := range []int{0, 2, 10} {
		writeRun(t, fmt.Sprint(dir, "/member-", member), fmt.Sprint("steps = ", member), 0, 0, member+seed)
	}
	writeFile(t, dir+"/config.hcl", fmt.Sprintf("seed = %d\npopulation {\nsize = 11\nevery = 100\n}", seed))
	writeFile(t, dir+"/population.json", fmt.Sprintf(`{"best_member":%d}`, best))
	return dir
}

func TestBesideOtherRunsAPopulationIsItsBestMember(t *testing.T) {
	t.Chdir(t.TempDir())
	writePopulation(t, "a", 1, 2)
	writePopulation(t, "b", 2, 10)
	writeRun(t, "c", "seed = 1", 5)
	expect(t, figureOf(t, Options{}, ".").Results(),
		"population.size=11: 2 runs, last return 7.5 (3 to 12)", "no population.size: 1 run, last return 5")
	expect(t, figureOf(t, Options{}, "a/member-0", "b/member-0").Results(),
		"a/member-0: 1 run, last return 1", "b/member-0: 1 run, last return 2")
}

func TestALineageBranchesOffTheMemberThatIsCopied(t *testing.T) {
	top := writePopulation(t, t.TempDir(), 1, 0)
	// At step 100 member 0 mutates by itself, and member 2 copies it as it was. Member 7 has no folder.
	writeFile(t, top+"/population.jsonl", `{"steps":0,"member":0,"from":null,"settings":{"rate":1,"cost":0}}
{"steps":0,"member":2,"from":null,"settings":{"rate":10,"cost":0}}
{"steps":0,"member":7,"from":null,"settings":{"rate":5,"cost":0}}
{"steps":100,"member":0,"from":null,"settings":{"rate":3,"cost":0}}
{"steps":100,"member":2,"from":0,"settings":{"rate":2,"cost":1}}
`)
	f := figureOf(t, Options{}, top)
	var got []string
	for _, p := range f.panels[1:] {
		for _, l := range p.lines {
			if l.shape == arrow || p.title == "rate" {
				text := p.title + " of " + l.series.label
				for _, s := range l.summaries {
					text += fmt.Sprintf(" %v:%v", s.x, s.iqm)
				}
				got = append(got, text)
			}
		}
		if (p.yScale == logarithmic) != (p.title == "rate") {
			t.Errorf("%s has the wrong scale", p.title)
		}
	}
	slices.Sort(got)
	expect(t, got,
		"Copies of member 0 100:0 100:2",
		"rate of member 0 0:1 100:1 100:3 300:3",
		"rate of member 0 100:1",
		"rate of member 2 0:10 100:10",
		"rate of member 2 100:1 100:2 300:2")
	if results := f.Results(); len(results) != 3 || !strings.HasPrefix(results[2], "member 10: 1 run") {
		t.Errorf("the members are %q", results)
	}
}
