package launch

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/atomicfile"
	"github.com/impala/impala/internal/store/runfolder"
)

// What a job adds to a run's folder. The script names the log too.
const (
	scriptFile = "job.sbatch"
	idFile     = "job.id"
	logFile    = "slurm.log"
)

var (
	// `go run` leaves its program in a temporary folder, or in the build cache.
	goRunPattern = regexp.MustCompile(`/go-build\d*/(b\d+/exe|[0-9a-f]{2}/[0-9a-f]+-d)/[^/]+$`)
	// sbatch --parsable prints the id and perhaps a cluster, after whatever a site's wrapper has to say.
	idPattern = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:;.*)?$`)
)

// checkProgram finds now what would otherwise end the job after its wait in the queue.
func checkProgram(path string, onGPU bool) error {
	if goRunPattern.MatchString(path) {
		return fmt.Errorf("%s is from `go run`, and will not last; use `go install ./cmd/impala`, and run that", path)
	}
	info, err := buildinfo.ReadFile(path)
	hasGPU := func(s debug.BuildSetting) bool {
		return s.Key == "-tags" && slices.Contains(strings.Split(s.Value, ","), "gpu")
	}
	if onGPU && err == nil && !slices.ContainsFunc(info.Settings, hasGPU) { // a wrapper script has no information
		return fmt.Errorf("%s was built without GPU support; use the one from `make gpu`", path)
	}
	return nil
}

// checkFolder refuses a folder whose job is still queued and, unless its run is to be resumed, one
// that has been used. It changes nothing.
func checkFolder(ctx context.Context, dir string, resume bool) error {
	if err := CheckQueue(ctx, dir); err != nil {
		return err
	}
	for _, name := range []string{idFile, "config.hcl", "checkpoints"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !resume {
			return fmt.Errorf("%s is there, so %s %w", filepath.Join(dir, name), dir, runfolder.ErrHoldsRun)
		}
	}
	return nil
}

// CheckQueue refuses a folder whose Slurm job is still queued.
func CheckQueue(ctx context.Context, dir string) error {
	if id := lastJob(dir); id != "" {
		// squeue fails for a job that it has forgotten.
		if askSlurm(ctx, "squeue", "--noheader", "--jobs="+id, "--format=%T") != "" {
			return fmt.Errorf("%s %w: its job %s is still in the queue, and `scancel %[3]s` ends it", dir, runfolder.ErrInUse, id)
		}
	}
	return nil
}

// lastJob returns the id of the job that was last submitted for a folder, if any was.
func lastJob(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, idFile))
	return parseID(text)
}

func parseID(text []byte) string {
	if match := idPattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// submitRun gives up the run's folder before the job can start.
func (job script) submitRun(ctx context.Context, resume bool, out io.Writer) error {
	folder, err := runfolder.Open(job.Dir, resume)
	if err != nil {
		return err
	}
	if err := errors.Join(job.save(job.write), folder.Close()); err != nil {
		return err
	}
	return job.submit(ctx, out)
}

// submit submits the script that has been saved.
func (job batchJob) submit(ctx context.Context, out io.Writer) error {
	path := filepath.Join(job.Dir, scriptFile)
	var stderr strings.Builder
	sbatch := exec.CommandContext(ctx, "sbatch", "--parsable", path)
	sbatch.Env = job.environment(os.Environ())
	sbatch.Stderr = &stderr
	answer, err := sbatch.Output()
	message := strings.TrimSpace(stderr.String())
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("sbatch refused %s (%w):\n%s", path, err, message)
	}
	if message != "" {
		hclog.FromContext(ctx).Info(message)
	}
	id := parseID(answer)
	if id == "" {
		return fmt.Errorf("sbatch took %s, but answered %q and not a job's id; see whether squeue lists it", path, answer)
	}
	fmt.Fprintf(out, "submitted the job %s, in %s\n", id, job.Dir)
	return os.WriteFile(filepath.Join(job.Dir, idFile), []byte(id+"\n"), 0o644)
}

// save writes the script into the job's folder, where an earlier job's stays under that job's id.
func (job batchJob) save(write func(io.Writer) error) error {
	path := filepath.Join(job.Dir, scriptFile)
	if id := lastJob(job.Dir); id != "" {
		// Where that name is taken, the script here is one that sbatch refused.
		kept := filepath.Join(job.Dir, "job-"+id+".sbatch")
		if _, err := os.Lstat(kept); errors.Is(err, fs.ErrNotExist) {
			if err := os.Rename(path, kept); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return atomicfile.Write(path, func(file *os.File) error { return write(file) })
}

// overridingVariables are the variables that sbatch would take in place of a directive.
var overridingVariables = map[string][]string{
	"--job-name":  {"SBATCH_JOB_NAME"},
	"--output":    {"SBATCH_OUTPUT", "SBATCH_ERROR"},
	"--open-mode": {"SBATCH_OPEN_MODE"},
	"--mem":       {"SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"},
	"--gres":      {"SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE"},
	"--requeue":   {"SBATCH_NO_REQUEUE", "SBATCH_NO_KILL"},
	"--signal":    {"SBATCH_SIGNAL"},
	"--partition": {"SBATCH_PARTITION"},
	"--account":   {"SBATCH_ACCOUNT"},
	"--time":      {"SBATCH_TIMELIMIT"},
	"--array":     {"SBATCH_ARRAY_INX"},
	"--qos":       {"SBATCH_QOS"},
}

// clusterVariables say how to reach Slurm. Its others describe an allocation.
var clusterVariables = []string{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"}

// environment leaves out what would override the script's directives, and what describes an
// allocation that the user is working in. The job would inherit that, and take it for its own.
func (job batchJob) environment(all []string) []string {
	return slices.DeleteFunc(all, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SLURM_") {
			return !slices.Contains(clusterVariables, name)
		}
		return name == "CUDA_VISIBLE_DEVICES" || slices.ContainsFunc(slices.Concat(job.Parts...), func(d directive) bool {
			return slices.Contains(overridingVariables[d.option], name)
		})
	})
}
