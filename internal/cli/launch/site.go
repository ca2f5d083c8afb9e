package launch

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/impala/impala/internal/envkit/python"
)

// askTimeout bounds a question to Slurm, which a dry run can do without.
const askTimeout = 20 * time.Second

// askSlurm returns what one of its commands prints, or nothing if that fails. The user's own defaults for it do not apply.
func askSlurm(ctx context.Context, program string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, strings.ToUpper(program)+"_") })
	answer, _ := cmd.Output()
	return strings.TrimSpace(string(answer))
}

var (
	killsOverMemory = regexp.MustCompile(`(?im)^JobAcctGatherParams\s*=.*\bOverMemoryKill\b`)
	countsPagesOnce = regexp.MustCompile(`(?im)^JobAcctGatherParams\s*=.*\b(UsePss|NoShared?)\b`)
)

// sumsResidentSets reports whether a site, by its `scontrol show config`, kills a job whose processes' resident sets add up to
// more than it has asked for.
func sumsResidentSets(config string) bool {
	return killsOverMemory.MatchString(config) && !countsPagesOnce.MatchString(config)
}

// variable is one of a job's environment.
type variable struct{ Name, Value string }

// searchVariables are those by which a run finds its Python, its modules and their libraries.
var searchVariables = []string{"PATH", "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH"}

// neededVariables returns what a job's script must set itself. That is more if Slurm is told not to pass on the user's.
func neededVariables(extra []directive) (needed []variable) {
	exports := os.Getenv("SBATCH_EXPORT")
	for _, d := range extra {
		if strings.HasPrefix(d.option, "--export") {
			exports += "," + d.value
		}
	}
	if cache, err := python.Cache(); err == nil {
		needed = append(needed, variable{Name: "IMPALA_CACHE", Value: cache})
	}
	for _, name := range searchVariables {
		if value, set := os.LookupEnv(name); set && exports != "" {
			needed = append(needed, variable{Name: name, Value: value})
		}
	}
	isGiven := func(v variable) bool { return strings.Contains(","+exports, ","+v.Name+"=") }
	return slices.DeleteFunc(needed, isGiven)
}
