package launch

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/shell"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/store/runfolder"
)

//go:embed *.sbatch.tmpl
var scriptSources embed.FS

var scriptTemplates = template.Must(template.New("").Funcs(template.FuncMap{"word": shell.Word}).ParseFS(scriptSources, "*"))

// srunBytes is for the srun that watches each node, from the learner's.
const srunBytes = 8 << 20

// Slurm is a request for Slurm jobs, one for each run.
type Slurm struct {
	Request
	Out    string // empty: a new folder under runs/
	Resume bool
	DryRun bool
	Wheels string // for the env's set-up
	Binary string // the program that the job runs; empty: this one

	Name, Account, Time       string
	Partition, ActorPartition string
	GPUType                   string
	// Further options of sbatch: for the whole job, for the learner's node and for the others.
	Directives, LearnerDirectives, ActorDirectives []string
}

// batchJob is what every script has.
type batchJob struct {
	// Parts are the directives: one list, or in a heterogeneous job the learner's and the actors'.
	Parts        [][]directive
	Binary, Work string
	Dir          string
	Variables    []variable
	OwnLog       bool // no directive can name the log
}

// script is what the template needs for the job of one run.
type script struct {
	batchJob
	Learner, Actor           node
	LearnerNodes, ActorNodes int
	Restarts                 bool // the run has several learners, and is started again if one is lost
	NeedsEveryNode           bool // the learner would wait for ever for the envs of a node that has failed
	Config                   string
}

func (job script) write(out io.Writer) error {
	return scriptTemplates.ExecuteTemplate(out, "job.sbatch.tmpl", job)
}

// FurtherLearners returns how many nodes have a learner other than the first.
func (job script) FurtherLearners() int { return job.LearnerNodes - 1 }

// Launch submits the jobs and names them on out or, in a dry run, prints their scripts there.
func (s Slurm) Launch(ctx context.Context, out io.Writer) error {
	extra, problems := s.directives()
	problems = append(s.check(), problems...)
	if len(problems) > 0 {
		return problems
	}
	c, err := s.load("0.0.0.0:0", s.resumedFolder()) // any free port, since jobs may share a node
	if err != nil {
		return err
	}
	if err := s.prepare(ctx, c); err != nil {
		return err
	}
	size, err := s.size(ctx, c, (learnerNodes(c)+s.ActorNodes)*srunBytes)
	if err != nil {
		return err
	}
	scripts, err := s.scripts(size, extra)
	if err != nil {
		return err
	}
	// Every folder is looked at first, so that one that is taken leaves no sweep half submitted.
	for _, job := range scripts {
		if err := checkFolder(ctx, job.Dir, s.Resume); err != nil {
			return err
		}
	}
	for _, job := range scripts {
		if s.DryRun {
			err = job.write(out)
		} else {
			err = job.submitRun(ctx, s.Resume, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepare finds the job's program, installs what the configs' envs need, and asks how the site counts memory.
func (s *Slurm) prepare(ctx context.Context, configs ...*config.Config) (err error) {
	s.Binary, err = s.program()
	if err != nil {
		return err
	}
	onGPU := slices.ContainsFunc(configs, func(c *config.Config) bool { return c.Learner.OnGPU() })
	if err := checkProgram(s.Binary, onGPU); err != nil && s.DryRun {
		hclog.FromContext(ctx).Warn("this job would fail", "because", err)
	} else if err != nil {
		return refuse("--binary", "%v", err)
	}
	if !s.DryRun {
		if _, err := exec.LookPath("sbatch"); err != nil {
			return fmt.Errorf("%w; run this on a login node of a Slurm cluster, or print the script with --dry-run", err)
		}
		if err := s.setUp(ctx, configs); err != nil {
			return err
		}
	}
	if s.sumsResidentSets = sumsResidentSets(askSlurm(ctx, "scontrol", "show", "config")); s.sumsResidentSets {
		hclog.FromContext(ctx).Info("this site counts a shared page once for each process (OverMemoryKill), so the job asks for more than its plan")
	}
	return nil
}

func (s Slurm) setUp(ctx context.Context, configs []*config.Config) error {
	done := map[string]bool{}
	for _, c := range configs {
		env, err := c.RenderEnv()
		if err == nil && !done[env] {
			err = run.Setup(ctx, c, s.Wheels)
		}
		if err != nil {
			return err
		}
		done[env] = true
	}
	return nil
}

// resumedFolder returns that of a run whose defaults the jobs keep, or "". The runs of all seeds have the same.
func (s Slurm) resumedFolder() string {
	switch {
	case !s.Resume:
		return ""
	case len(s.Seeds) > 0:
		return filepath.Join(s.Out, seedLabel(s.Seeds[0]))
	}
	return s.Out
}

// userDirectives are the directives that come from the user.
type userDirectives struct{ job, learner, actors []directive }

func (s Slurm) directives() (c userDirectives, problems config.Problems) {
	note := func(flag string, err error) {
		if err != nil {
			problems = append(problems, refuse(flag, "%v", err)...)
		}
	}
	named := func(flag, option, value string) []directive {
		note(flag, checkDirectiveText(value))
		if value == "" {
			return nil
		}
		return []directive{{option: option, value: value}}
	}
	parse := func(flag string, texts []string) (all []directive) {
		for _, text := range texts {
			d, err := parseDirective(text)
			note(flag, err)
			all = append(all, d)
		}
		return all
	}
	note("--name", checkDirectiveText(s.Name))
	note("--gpus", checkDirectiveText(s.GPUType))
	c.job = slices.Concat(named("--partition", "--partition", s.Partition), named("--account", "--account", s.Account))
	if s.Time != "" {
		limit, err := parseTime(s.Time)
		// The warning may come a minute early, and a job that gets it at its start never trains.
		if least := s.Grace + 2*time.Minute; err == nil && limit < least {
			err = fmt.Errorf("must be at least %v, two minutes more than --grace, not %v", least, limit)
		}
		note("--time", err)
		c.job = append(c.job, directive{option: "--time", value: formatTime(limit)})
	}
	c.job = append(c.job, parse("--directive", s.Directives)...)
	c.learner = parse("--learner-directive", s.LearnerDirectives)
	c.actors = slices.Concat(named("--actor-partition", "--partition", s.ActorPartition), parse("--actor-directive", s.ActorDirectives))
	return c, problems
}

// isOfTheWholeJob reports whether Slurm takes a directive only in the first part of a heterogeneous job.
func isOfTheWholeJob(d directive) bool {
	return slices.Contains([]string{"--licenses", "-L", "--bb", "--bbf"}, d.option)
}

// program returns the absolute path of the job's program.
func (s Slurm) program() (string, error) {
	if s.Binary == "" {
		return os.Executable()
	}
	path, err := exec.LookPath(s.Binary)
	if err != nil {
		return "", refuse("--binary", "%v", err)
	}
	return filepath.Abs(path)
}

func (s Slurm) scripts(size *sized, extra userDirectives) (scripts []script, err error) {
	env := filepath.Base(size.config.Env.Kind)
	top := s.Out
	if top == "" && s.DryRun {
		top = filepath.Join("runs", stamp(env))
	} else if top == "" {
		top, err = runfolder.Fresh("runs", env)
		if err != nil {
			return nil, err
		}
	}
	for _, v := range s.variants(size) {
		job := script{
			Learner: size.learner, Actor: size.actor, ActorNodes: s.ActorNodes, NeedsEveryNode: v.config.Schedule().AssignsEnvs(),
			LearnerNodes: size.learnerNodes, Restarts: v.config.Learner.Count > 1,
		}
		job.Config, err = v.config.RenderForCluster()
		if err != nil {
			return nil, err
		}
		name := directive{option: "--job-name", value: v.name(cmp.Or(s.Name, "impala-"+env))}
		job.batchJob, err = s.batchJob(filepath.Join(top, v.label), logFile, size, extra, name)
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, job)
	}
	return scripts, nil
}

// batchJob returns a job that works in a folder, where its log has a name as --output takes it.
func (s Slurm) batchJob(dir, logName string, size *sized, extra userDirectives, head ...directive) (job batchJob, err error) {
	job = batchJob{Binary: s.Binary, Variables: neededVariables(slices.Concat(extra.job, extra.learner))}
	if job.Work, err = os.Getwd(); err != nil {
		return job, err
	}
	if job.Dir, err = filepath.Abs(dir); err != nil {
		return job, err
	}
	// In the name of a log, Slurm drops a backslash and expands a percent sign.
	log := filepath.Join(strings.ReplaceAll(job.Dir, "%", "%%"), logName)
	job.OwnLog = checkDirectiveText(log) != nil || strings.Contains(log, `\`)
	if job.OwnLog {
		log = os.DevNull
	}
	job.Parts = s.parts(size, extra, append(head, directive{option: "--output", value: log}, directive{option: "--open-mode", value: "append"}))
	return job, nil
}

// parts makes the job heterogeneous only if its nodes differ: such a job starts later, and Slurm
// requeues the whole of it when one node fails.
func (s Slurm) parts(size *sized, extra userDirectives, head []directive) [][]directive {
	part := func(nodes int, n node, own []directive) []directive {
		all := []directive{
			{option: "--nodes", value: strconv.Itoa(nodes)}, {option: "--ntasks-per-node", value: "1"},
			{option: "--cpus-per-task", value: strconv.Itoa(n.CPUs)}, {option: "--mem", value: fmt.Sprint(n.MiB, "M")},
		}
		own = slices.Concat(extra.job, own)
		if n.GPUs > 0 {
			gres := strings.TrimSuffix("gpu:"+s.GPUType, ":") + fmt.Sprint(":", n.GPUs)
			own = slices.DeleteFunc(own, func(d directive) bool { // a second --gres would replace the first
				if d.option == "--gres" {
					gres += "," + d.value
				}
				return d.option == "--gres"
			})
			all = append(all, directive{option: "--gres", value: gres})
		}
		return slices.Concat(all, []directive{{option: "--requeue"}, {option: "--signal", value: fmt.Sprint("USR1@", int(s.Grace.Seconds()))}}, own)
	}
	learner, actor := size.learner, size.actor
	if s.ActorNodes > 0 && (learner.GPUs > 0 || learner.CPUs != actor.CPUs || len(extra.learner)+len(extra.actors) > 0) {
		first := slices.Concat(head, part(size.learnerNodes, learner, extra.learner))
		for _, d := range extra.actors {
			if isOfTheWholeJob(d) {
				first = append(first, d)
			}
		}
		return [][]directive{first, slices.DeleteFunc(part(s.ActorNodes, actor, extra.actors), isOfTheWholeJob)}
	}
	// The job goes on without a node that it can spare. In a heterogeneous one, Slurm would requeue
	// the learner's part alone, which then never starts. With several learners, the node might be one of theirs.
	if size.learnerNodes == 1 && (s.ActorNodes > 1 || s.ActorNodes == 1 && learner.Actors > 0) {
		head = append(head, directive{option: "--no-kill"})
	}
	learner.MiB = max(learner.MiB, actor.MiB)
	return [][]directive{slices.Concat(head, part(size.learnerNodes+s.ActorNodes, learner, extra.learner))}
}
