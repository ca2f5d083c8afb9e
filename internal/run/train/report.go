package train

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/metrics/endpoint"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
	"github.com/impala/impala/internal/store/runfolder"
)

// watchEvery is how often the watcher is brought up to date between two lines of metrics.
const watchEvery = 250 * time.Millisecond

// reportEvery returns the time between two lines of metrics or, if steps decide those, between two looks at the host.
func reportEvery(c *config.Config) time.Duration { return cmp.Or(c.Metrics.Every.Time, 2*time.Second) }

// reporter passes a session's metrics to the folder, the watcher and Prometheus, and warns of what they show.
type reporter struct {
	spec    *run.Spec
	planned guard.Roles

	recorder       *metrics.Recorder
	traffic        func() metrics.Traffic
	sentToLearners func() int64
	warnOfShortage func()
	folder         *runfolder.Folder
	metricsServer  *endpoint.Server
	watch          func(line metrics.Line, recorded bool)
	log            hclog.Logger

	lines cadence // of the learner's goroutine

	mu          sync.Mutex // over what follows, the watcher and the events
	warnedOfLag bool
	diagnosed   []diagnosis
}

func (s *session) newReporter() *reporter {
	return &reporter{
		spec:           s.spec,
		lines:          newCadence(s.spec.Config.Metrics.Every, s.Learner.Progress.Steps),
		planned:        s.plan.Roles,
		recorder:       s.recorder,
		traffic:        s.traffic,
		sentToLearners: s.sentToLearners,
		warnOfShortage: s.shortageWarner(s.folder.JoinPath()),
		folder:         s.folder,
		metricsServer:  s.metricsServer,
		watch:          s.options.Watch,
		log:            s.log,
	}
}

// run records a line at each interval until ctx ends, and keeps the watcher up to date in between.
func (r *reporter) run(ctx context.Context) error {
	reportTicks := time.NewTicker(reportEvery(r.spec.Config))
	defer reportTicks.Stop()
	watchTicks := time.NewTicker(watchEvery)
	defer watchTicks.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watchTicks.C:
			if line := r.peek(); line.Memory == nil && line.PolicyLag != nil { // learning has begun, and the first line may be far off
				r.measureHost(ctx)
			}
		case <-reportTicks.C:
			r.measureHost(ctx)
			if !r.followsSteps() {
				if _, err := r.record(false); err != nil {
					return err
				}
			}
			r.warnOfShortage()
		}
		if err := r.folder.Check(); err != nil {
			return err
		}
	}
}

func (r *reporter) followsSteps() bool { return r.spec.Config.Metrics.Every.Steps > 0 }

// recordIfDue follows each update, and allocates only if it records.
func (r *reporter) recordIfDue(steps int64) error {
	if !r.followsSteps() || !r.lines.due(steps) {
		return nil
	}
	r.lines.done(steps)
	_, err := r.record(false)
	return err
}

func (r *reporter) peek() metrics.Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := r.recorder.Peek()
	r.watch(line, false)
	return line
}

// measureHost keeps the earlier memory if other learners on this host are leaving, as they do when ctx ends.
func (r *reporter) measureHost(ctx context.Context) {
	memory := guard.Account{Planned: r.planned}
	if ctx.Err() == nil || r.spec.Config.LocalLearners() == 1 {
		memory.Actual = guard.Measure()
	}
	r.recorder.Account(memory, r.traffic())
	r.recorder.AccountAllReduce(r.sentToLearners())
}

// record writes a line, which may be the session's last.
func (r *reporter) record(last bool) (metrics.Line, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line, err := r.recorder.Record(last)
	if err == nil { // TensorBoard's events are never ahead of metrics.jsonl
		err = r.folder.Events.Write(line)
	}
	r.metricsServer.Publish(line)
	r.watch(line, true)
	r.warnOfLag(line)
	r.warnIfNotLearning(line)
	return line, err
}

func (r *reporter) warnOfLag(line metrics.Line) {
	if r.warnedOfLag || line.PolicyLag == nil || *line.PolicyLag <= plan.LargeLag {
		return
	}
	r.warnedOfLag = true
	r.log.Warn("the policy lag is large, which can harm learning; lower actors.envs or learner.queue, use fewer actors, or raise learner.batch",
		"updates", int(*line.PolicyLag), "nodes", line.Nodes)
}

// warnIfNotLearning gives each diagnosis once.
func (r *reporter) warnIfNotLearning(line metrics.Line) {
	trend, known := r.recorder.Trend()
	if !known {
		return
	}
	for _, d := range diagnose(r.spec, line, trend) {
		if !slices.Contains(r.diagnosed, d) {
			r.diagnosed = append(r.diagnosed, d)
			r.log.Warn("the returns have not improved, and "+d.cause, "remedy", d.remedy)
		}
	}
}

// outline describes this start to its watcher, once the folder is ready.
func (s *session) outline() metrics.Outline {
	c := s.spec.Config
	return metrics.Outline{
		Folder:       s.folder.Dir,
		Steps:        c.Steps,
		Duration:     c.Duration,
		Target:       c.TargetReturn,
		PlannedBytes: s.plan.HostBytes,
		LargeLag:     plan.LargeLag,
		Remedies:     remedies(s.spec),
		Start:        s.recorder.Peek(),
		Past:         s.folder.SampleMetrics,
	}
}

// listenForMetrics serves Prometheus and pprof. It returns nil for a run with no metrics.listen.
func listenForMetrics(c *config.Config, log hclog.Logger) (*endpoint.Server, error) {
	if c.Metrics.Listen == "" {
		return nil, nil
	}
	server, err := endpoint.Listen(c.Metrics.Address(), log)
	if err != nil {
		return nil, c.Problem("metrics.listen", err.Error()+`; choose another address, or "0" for any free port`)
	}
	url := "http://" + server.Address.String()
	log.Info("serving metrics and profiles", "metrics", url+"/metrics", "pprof", url+"/debug/pprof/")
	if !server.Address.IP.IsLoopback() {
		log.Warn("metrics.listen is open to other hosts, and asks for no password")
	}
	return server, nil
}
