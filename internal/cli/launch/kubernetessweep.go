package launch

import (
	"cmp"
	"context"
	"io"
	"strings"
)

// sweepManifests is what the template needs for a sweep.
type sweepManifests struct {
	manifests
	Runs, AtOnce, Retries int
	Input                 string
}

// PrintSweep writes the manifests of an indexed Job with a pod for each run, or nothing.
func (k Kubernetes) PrintSweep(ctx context.Context, request Sweep, out io.Writer) error {
	request.CPUs = cmp.Or(request.CPUs, DefaultCPUs)
	k.CPUs = request.CPUs
	if problems := append(k.check(), k.checkNames()...); len(problems) > 0 {
		return problems
	}
	g, err := k.grid(request.Request)
	if err != nil {
		return err
	}
	size, err := k.sizeTasks(ctx, g, g.Numbers(), 0)
	if err != nil {
		return err
	}
	m := sweepManifests{Runs: g.Len(), AtOnce: min(cmp.Or(request.AtOnce, g.Len()), g.Len()), Retries: failuresEach - 1}
	if m.manifests, err = k.basics(k.nameFor(size.config), size.learner, storageBytes(size, g.Len())); err != nil {
		return err
	}
	if m.AtOnce > 1 {
		m.AccessMode = "ReadWriteMany"
	}
	if m.Input, err = taskInput(g.Request); err != nil {
		return err
	}
	var text strings.Builder
	if err := manifestsTemplates.ExecuteTemplate(&text, "sweep.yaml.tmpl", m); err != nil {
		return err
	}
	_, err = io.WriteString(out, text.String())
	return err
}
