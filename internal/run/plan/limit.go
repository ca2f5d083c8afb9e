package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
)

// LargeLag is the policy lag, in updates, above which a plan and a run warn.
const LargeLag = 8

// Check refuses a plan that is over its limit, and notes its Proposals.
func (p *Plan) Check() error {
	if gpu := p.spec.Host.GPU; gpu.Bytes > 0 && p.DeviceBytes > gpu.Bytes {
		return p.spec.Config.Problem("learner.microbatch", fmt.Sprintf("the learner needs %s on %v, which has %s; lower this from %d",
			arena.Size(p.DeviceBytes), gpu, arena.Size(gpu.Bytes), p.MicrobatchSteps))
	}
	if p.HostBytes <= p.LimitBytes {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "the run needs %s, but %s allows %s", arena.Size(p.HostBytes), p.LimitSource, arena.Size(p.LimitBytes))
	if excess := p.HostBytes - p.LimitBytes; excess < p.LimitBytes/50 { // the two may be rounded to the same
		fmt.Fprintf(&text, ", which is %s less", arena.Size(excess))
	}
	largest := slices.MaxFunc(p.Items, func(a, b Item) int { return cmp.Compare(a.Bytes, b.Bytes) })
	fmt.Fprintf(&text, "\nThe largest part is %q at %s", largest.Name(), arena.Size(largest.Bytes))
	if len(largest.Settings) > 0 {
		fmt.Fprintf(&text, ", which follows %v", largest.Settings)
	}
	text.WriteString(".\n" + p.advise())
	for _, proposal := range p.Proposals {
		fmt.Fprintf(&text, "\n  %v", proposal)
	}
	return p.spec.Config.Problem("memory.limit", text.String())
}

// CheckHere is Check for a run that is about to start on its host, where memory.limit may promise too much.
func (p *Plan) CheckHere() error {
	if here := p.spec.Host.Memory; here.Bytes < p.LimitBytes {
		p.LimitBytes = here.Bytes
		p.LimitSource = here.Source
	}
	if err := p.Check(); err != nil {
		return err
	}
	if err := p.checkRoom(); err != nil {
		return config.Problems{{Place: "this host", Message: err.Error()}}
	}
	return nil
}

// heapArenaBytes is the address space that Go reserves whenever its heap grows past the last such piece.
const heapArenaBytes = 64 << 20

func (p *Plan) checkRoom() error {
	learners := max(p.Learners, 1)
	own := host.ProcessThreads + p.spec.Learner.Device.Threads + 1
	ofActor := host.ProcessThreads
	p.eachEnv(p.spec.Config.Env, func(settings envs.Config, _, instances int) {
		if several, ok := settings.(family.Multiprocess); ok {
			ofActor += several.Threads(instances)
		}
	})
	return host.CheckRoom(host.Room{
		OwnThreads: own, OtherThreads: (learners-1)*own + p.actors*ofActor,
		Bytes: (p.Roles.Learner+p.Roles.Shared-programBytes)/learners + heapArenaBytes,
	})
}

// eachEnv visits each env that the first actor opens: one for each task in each of its vectors.
func (p *Plan) eachEnv(env config.Env, visit func(settings envs.Config, task, instances int)) {
	settings := env.Tasks()
	for _, vector := range (run.EnvRange{}).Split(p.spec.EnvVectors()) {
		for task, instances := range p.spec.Env.Instances(vector) {
			if len(instances) > 0 {
				visit(settings[task].Settings, task, len(instances))
			}
		}
	}
}

func (p *Plan) limit() host.Limit { return host.Limit{Bytes: p.LimitBytes, Source: p.LimitSource} }

// advise notes the Proposals, and returns the words that lead to them, or why there are none.
func (p *Plan) advise() string {
	if p.spec.Host.IsNode {
		return "Lower --count, or give the node more memory."
	}
	usable := p.limit().Usable()
	proposals, smallest := propose(p, usable)
	p.Proposals = proposals
	switch len(proposals) {
	case 0:
		remedy := "more memory"
		if smallest.HostBytes-smallest.modelBytes() < usable {
			remedy = "a smaller model or more memory"
		}
		return fmt.Sprintf("Fewer envs and shorter batches bring it no lower than %s, so it needs %s.", arena.Size(smallest.HostBytes), remedy)
	case 1:
		return "This would fit:"
	}
	return "Each of these would fit:"
}

// modelBytes returns the sum of the items that follow the model.
func (p *Plan) modelBytes() (bytes int) {
	for _, item := range p.Items {
		if slices.Contains(item.Settings, modelBlock) {
			bytes = arena.Sum(bytes, item.Bytes)
		}
	}
	return bytes
}

// Warnings returns what may go wrong on its host with a run that is within its limit.
func (p *Plan) Warnings() (warnings []string) {
	switch here := p.spec.Host.Memory; {
	case p.HostBytes > p.LimitBytes:
		return nil
	case p.HostBytes > here.Bytes:
		warnings = append(warnings, fmt.Sprintf("it fits memory.limit, but would be refused on this host, where %s allows %s", here.Source, arena.Size(here.Bytes)))
	case p.HostBytes > here.Usable():
		warnings = append(warnings, fmt.Sprintf("it leaves only %s of the machine's memory to the system and to other programs", arena.Size(here.Bytes-p.HostBytes)))
	}
	warnings = append(warnings, p.spec.Config.Warnings()...)
	envs := p.spec.Actors.Envs()
	if p.spec.Schedule.AssignsEnvs() {
		envs = p.spec.Config.Learner.Batch
	}
	if !p.spec.Config.ScheduleRequest().IsEven(envs) {
		warnings = append(warnings, fmt.Sprintf("%d envs give some of the %d tasks a larger share than others; change %s", envs, len(p.spec.Env.Tasks), p.spec.Schedule.EnvsSetting()))
	}
	if p.PolicyLag > LargeLag {
		warnings = append(warnings, fmt.Sprintf("a policy lag above %d updates can harm learning; raise learner.batch, or lower actors.envs or learner.queue", LargeLag))
	}
	return warnings
}

// Budget returns what the memory guard holds the host to.
func (p *Plan) Budget() guard.Budget {
	memory := p.spec.Config.Memory
	limit := p.limit()
	if p.spec.Host.Rank > 0 { // The first learner on a host guards all of it.
		limit.Bytes /= p.spec.Config.LocalLearners()
	}
	return guard.Budget{Planned: p.Roles, Actors: p.Actors(), Limit: limit, Margin: int(memory.Margin), Growth: int(memory.Growth)}
}

// SummedResidentBytes returns the most that the resident sets of the host's processes add up to. In that sum, by which
// some schedulers go, a shared page counts once for each process that maps it. probed is the env block,
// whose families have been asked for their specs.
func (p *Plan) SummedResidentBytes(probed config.Env) int {
	s := p.spec
	learners := max(p.Learners, 1)
	ofEachLearner := (p.Roles.Shared - programBytes) / learners
	shared := arena.Product(learners+p.actors, programBytes+ofEachLearner)
	workers := 0
	p.eachEnv(probed, func(settings envs.Config, task, instances int) {
		if several, ok := settings.(family.Multiprocess); ok {
			workers = arena.Sum(workers, several.ResidentBytes(instances))
		} else if s.Env.Spec.Workers {
			workers = arena.Sum(workers, s.Env.OfTask(task).Bytes(instances), s.Env.Spec.LibraryBytes)
		}
	})
	return arena.Sum(p.Roles.Learner, p.Roles.Actors, shared, max(p.Roles.Workers, arena.Product(p.actors, workers)))
}
