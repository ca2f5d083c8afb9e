package config

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func TestAConfigThatAsksTooMuchIsRefusedCheaply(t *testing.T) {
	nested := func(before, inner, after string, n int) string {
		return strings.Repeat(before, n) + inner + strings.Repeat(after, n)
	}
	var mistakes strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&mistakes, "key%d = 1\n", i)
	}
	for value, want := range map[string]string{
		nested("[", "1", "]", 40_000):                        "nested at most 100 deep",
		nested(`"${`, "1", `}"`, 9_000):                      "nested at most 100 deep",
		nested("-", "1", "", 40_000):                         "at most 200 operators",
		nested("true ? 1 : ", "1", "", 9_000):                "at most 200 operators",
		nested("[for x in [1,2,3,4,5,6,7] : ", "x", "]", 11): "may take too much work",
		nested("[for s in ", `["a"]`, ` : "${s}${s}"]`, 40):  "may take too much work",
		`"${3e88888888}"`:                                    "at most 1000 digits",
		strings.Repeat("7", 100_000):                         "at most 1000 digits",
		`"${"1e-7777777" * 1}"`:                              "at most 40 digits",
		"<<END\n" + strings.Repeat("x\n", 11_000) + "END":    "at most 10000 lines",
		`"1e88888888"`:                                       "steps must be",
		"[" + strings.Repeat(`"wrong", `, 9_000) + "]":       "steps must be",
		"1\n" + mistakes.String():                            "and 19950 more",
		"1\n" + strings.Repeat("= =\n", 20_000):              "Argument or block definition required",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Load(Source{Name: "a.hcl", Text: []byte("env \"room\" {}\nsteps = " + value + "\n")}, nil)
		runtime.ReadMemStats(&after)
		if message := fmt.Sprint(err); !strings.Contains(message, want) || len(message) > 20_000 || after.TotalAlloc-before.TotalAlloc > 300<<20 {
			t.Errorf("%.40q allocates %d MiB, and gives %d bytes: %.200s", value, (after.TotalAlloc-before.TotalAlloc)>>20, len(message), message)
		}
		if _, err := Load(Source{Name: "a.hcl", Text: []byte(`env "room" {}`)}, []string{"steps=" + value}); err == nil || len(err.Error()) > 20_000 {
			t.Errorf("as an override, %.40q gives %.200v", value, err)
		}
	}
}

func TestOrdinaryExpressionsAreWithinTheLimits(t *testing.T) {
	c, err := Load(Source{Name: "a.hcl", Text: []byte(`
steps = 4 * 1024 * 1e3
env "maze" {
  name    = "3e4444444"
  rewards = {` + strings.Repeat("\n a = -1, b = -2.5,", 300) + `}
}
model { hidden = [for layer in [1, 2, 4] : 256 / layer] }
`)}, nil)
	testkit.Must(t, err)
	if got := fmt.Sprint(c.Steps, c.Model.Hidden); got != "4096000 [256 128 64]" {
		t.Error(got)
	}
}

func TestAModelHasAtMostAThousandLayers(t *testing.T) {
	_, err := Load(Source{Name: "a.hcl", Text: []byte(`env "room" {}`)}, []string{"model.hidden=[" + strings.Repeat("1,", 30_000) + "]"})
	if !strings.Contains(fmt.Sprint(err), "at most 1000 layers, with those of model.channels, not 30000") {
		t.Errorf("%.200v", err)
	}
}
