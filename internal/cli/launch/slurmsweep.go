package launch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"

	"github.com/impala/impala/internal/run/sweep"
)

// taskLogFile has the task's number in it. The script names it too.
const taskLogFile = "slurm-%a.log"

// arrayScript is what the template needs for the job array of a sweep.
type arrayScript struct {
	batchJob
	Task  node
	Input string
}

func (job arrayScript) write(out io.Writer) error {
	return scriptTemplates.ExecuteTemplate(out, "array.sbatch.tmpl", job)
}

// LaunchSweep submits a job array for the runs that the sweep's folder lacks or, in a dry run, prints its script.
func (s Slurm) LaunchSweep(ctx context.Context, request Sweep, out io.Writer) error {
	g, err := s.grid(request.Request)
	if err != nil {
		return err
	}
	folder, err := sweep.Open(s.Out, g, s.Resume)
	if err != nil {
		return err
	}
	defer folder.Close()
	s.CPUs = cmp.Or(folder.CPUs(), DefaultCPUs)
	g.CPUs = s.CPUs
	if err := CheckQueue(ctx, s.Out); err != nil {
		return err
	}
	numbers := folder.Unfinished()
	if len(numbers) == 0 {
		return reportFinished(folder, s.DryRun, out)
	}
	job, err := s.arrayScript(ctx, g, numbers, request.AtOnce)
	if err != nil {
		return err
	}
	if s.DryRun {
		return job.write(out)
	}
	if err := folder.Join(s.CPUs); err != nil {
		return err
	}
	if err := job.save(job.write); err != nil {
		return err
	}
	return job.submit(ctx, out)
}

// reportFinished also completes the results of a sweep whose last task was killed before it could.
func reportFinished(folder *sweep.Sweep, dryRun bool, out io.Writer) error {
	if !dryRun {
		if err := folder.Join(folder.CPUs()); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(out, "every run has finished, so there is nothing to submit")
	return err
}

func (s Slurm) arrayScript(ctx context.Context, g *sweep.Grid, numbers []int, atOnce int) (job arrayScript, err error) {
	extra, problems := s.directives()
	problems = append(s.check(), problems...)
	configs := g.Configs()
	for _, c := range configs {
		if _, port, _ := net.SplitHostPort(c.Metrics.Address()); port != "" && port != "0" {
			problems = append(problems, c.Problem("metrics.listen", "several tasks may be on one node, so they cannot have one port; set this to 0 or none")...)
			break
		}
	}
	if len(problems) > 0 {
		return job, problems
	}
	if err := s.prepare(ctx, configs...); err != nil {
		return job, err
	}
	size, err := s.sizeTasks(ctx, g, numbers, srunBytes)
	if err != nil {
		return job, err
	}
	job.Task = size.learner
	if job.Input, err = taskInput(g.Request); err != nil {
		return job, err
	}
	job.batchJob, err = s.batchJob(s.Out, taskLogFile, size, extra,
		directive{option: "--job-name", value: cmp.Or(s.Name, "impala-"+filepath.Base(configs[0].Env.Kind))},
		directive{option: "--array", value: arrayIndices(numbers, atOnce)})
	return job, err
}

// arrayIndices writes rising numbers as --array takes them, such as 0-3,7%2.
func arrayIndices(numbers []int, atOnce int) string {
	var ranges []string
	for rest := numbers; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] == rest[0]+n {
			n++
		}
		if n == 1 {
			ranges = append(ranges, fmt.Sprint(rest[0]))
		} else {
			ranges = append(ranges, fmt.Sprint(rest[0], "-", rest[n-1]))
		}
		rest = rest[n:]
	}
	if atOnce > 0 {
		return fmt.Sprint(strings.Join(ranges, ","), "%", atOnce)
	}
	return strings.Join(ranges, ",")
}
