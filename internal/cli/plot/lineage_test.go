package plot

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestALineageBranchesOffTheMemberThatIsCopied(t *testing.T) {
	top := t.TempDir()
	for _, member := range []int{0, 2, 10} {
		writeRun(t, fmt.Sprint(top, "/member-", member), "steps = 1", 1, 2, 3)
	}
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
