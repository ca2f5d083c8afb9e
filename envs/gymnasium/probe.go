package gymnasium

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/envkit/spaces"
	"github.com/impala/impala/internal/proc/host"
)

var (
	_ envs.Installer      = (*config)(nil)
	_ spaces.Describer    = (*config)(nil)
	_ family.Multiprocess = (*config)(nil)
	_ family.Multiagent   = (*config)(nil)
)

// minAskTimeout is the least time that a probe gets for each further task. It cuts its steps short by itself, unless one hangs.
const minAskTimeout = 5 * time.Second

// probe is a short-lived worker with one instance. It can be asked to take some steps, and then to make a second one.
type probe struct {
	*worker
	timeout   time.Duration // of each of those
	files     *host.MemoryFiles
	footprint footprint // as of its last reply
}

// startProbe starts one and, for training, has it take its steps. The first probe of a new run chooses its readings. The caller closes it.
func (c *config) startProbe(ctx context.Context, wheels string, timeout python.StartTimeout) (*probe, error) {
	l, err := c.launcher(wheels)
	if err != nil {
		return nil, err
	}
	l.timeout = timeout
	l.request.Probe = true
	p := &probe{files: host.NewMemoryFiles(host.SharedMemoryFolder)}
	if p.worker, err = l.start(ctx, []uint64{0}, nil); err != nil {
		return nil, err
	}
	p.timeout = minAskTimeout + 2*p.process.Uptime()
	p.footprint = readFootprint(p.process.Tree(), p.files)

	var steps struct {
		FoundMask bool `json:"found_mask"`
		Mismatch  string
	}
	if !c.around.OnlyPlays {
		p.ask(ctx, &steps)
	}
	if err = context.Cause(ctx); err == nil && c.detects && steps.Mismatch != "" {
		err = errors.New(steps.Mismatch)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name(), errors.Join(err, p.process.Close()))
	}
	if !c.detects {
		return p, nil
	}
	c.detects = false
	c.Readings = append(c.Readings, p.Readings...)
	if !steps.FoundMask {
		return p, nil
	}
	c.Readings = append(c.Readings, lateMask)
	if err := p.process.Close(); err != nil {
		return nil, err
	}
	return c.startProbe(ctx, wheels, timeout)
}

// ask has the probe do its next task, and reports whether it has. An env's fault is left to the run, which can restart it.
func (p *probe) ask(ctx context.Context, reply any) bool {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	if p.process.Ask(ctx, reply) != nil {
		return false
	}
	p.footprint = readFootprint(p.process.Tree(), p.files)
	return true
}

func (c *config) Install(ctx context.Context, wheels string) error {
	w, err := c.startProbe(ctx, wheels, python.StartTimeout{})
	if err != nil {
		return err
	}
	return w.process.Close()
}

func (c *config) Describe(ctx context.Context) (spaces.Description, error) {
	w, err := c.startProbe(ctx, "", python.StartTimeout{})
	if err != nil {
		return spaces.Description{}, err
	}
	return w.Spaces, w.process.Close()
}

func (c *config) Spec(ctx context.Context) (envs.Spec, error) {
	return c.SpecWithin(ctx, family.Forwarded[python.StartTimeout](ctx))
}

// SpecWithin implements family.TimedProber.
func (c *config) SpecWithin(ctx context.Context, timeout python.StartTimeout) (envs.Spec, error) {
	w, err := c.startProbe(ctx, "", timeout)
	if err != nil {
		return envs.Spec{}, err
	}
	m := c.measure(ctx, w)
	if err := errors.Join(context.Cause(ctx), w.process.Close()); err != nil {
		return envs.Spec{}, err
	}
	log := hclog.FromContext(ctx)
	log.Info("the env runs in Python", "python", w.python.Path, "env", c.name())
	c.agents = w.Agents
	c.notes = w.Notes
	c.warnings = append(w.Warnings, c.unusedReadings(w.Readings)...)
	notes, warnings := c.Advice()
	for _, note := range notes {
		log.Info(note)
	}
	for _, warning := range warnings {
		log.Warn(warning)
	}
	spec, err := w.Spaces.Spec()
	spec.Metrics = c.Metrics
	spec.Workers = true
	spec.BaseBytes = c.Workers * m.worker
	spec.LibraryBytes = m.libraries
	spec.ProbeBytes = m.probe
	buffers := w.layout(spec, 1).InstanceBytes()
	share := func(ofGame int) int { return arena.CeilDiv(ofGame, w.instancesEach()) }
	spec.InstanceBytes = arena.Sum(share(m.instance), buffers)
	if c.Workers == 0 {
		spec.InstanceBytes += share(m.worker)
	}
	c.resident = cost{worker: m.resident.worker, instance: arena.Sum(share(m.resident.instance), buffers, buffers)}
	return spec, errors.Join(err, c.makePathsAbsolute(w.Folders))
}

// Agents implements family.Multiagent.
func (c *config) Agents() []string { return c.agents }
