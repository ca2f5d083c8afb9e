package plan

import (
	"cmp"
	"slices"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/cluster/bridge"
	"github.com/impala/impala/internal/metrics/endpoint"
	"github.com/impala/impala/internal/rollout/selfplay"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/protocol"
	"github.com/impala/impala/shm"
)

// These estimate what Go itself takes. They are from the PSS of runs on Linux.
const (
	programBytes      = 26 << 20 // the binary's pages, which all processes share
	networkBytes      = 2 << 20  // more of them, which only gRPC and TLS touch
	ownerRuntimeBytes = 12 << 20 // in the learner's or the node's process
	actorRuntimeBytes = 6 << 20
	bytesPerThread    = 64 << 10 // stacks, for a learner thread or for supervising an actor
	bytesPerEnv       = 512      // slices and generators
)

// libraries labels the pages of files that all envs on a host share.
const libraries = "libraries"

// addLearner adds all that one learner has.
func (p *Plan) addLearner() {
	s := p.spec
	p.PolicyLag = s.Schedule.PolicyLag(s.Ring)
	p.Device = s.Learner.Device.Name
	p.MicrobatchSteps = s.Learner.MicrobatchSteps

	var slotSettings Settings
	for _, key := range s.Schedule.SlotSettings() {
		slotSettings = append(slotSettings, Setting(key))
	}
	p.addSharedMemory(slotSettings)

	a := arena.Counting()
	parts := run.NewLearnerParts(a, s, s.Host.GPU)
	p.addArenaItems(Learner, a.Items())
	p.addHeap(Learner, "gorgonia graph", s.Policy.Architecture.HeapBytes(s.Learner.Options.Rows(), true), ownerSettings(arena.Activations))
	p.addHeap(Learner, "Go runtime", ownerRuntimeBytes+(s.Learner.Device.Threads+s.Actors.Count)*bytesPerThread, nil)
	p.addConnections()
	if s.Config.Metrics.Listen != "" {
		p.addHeap(Learner, "metrics and profiles, at most", endpoint.HeapBytes, Settings{"metrics.listen"})
	}
	if gpu, ok := parts.Device.(*cuda.Device); ok {
		p.addDriver(Learner, "learner.device")
		p.addArenaItems(GPU, gpu.Items())
	}
	p.addInferenceServer()
	p.addActors()
	p.noteBuildError(a, "learner.microbatch")
}

// addConnections adds what a learner takes to reach its nodes and the other learners.
func (p *Plan) addConnections() {
	s := p.spec
	several := s.Config.Learner.Count > 1
	switch {
	case s.Config.Cluster.Listens():
		p.addHeap(Learner, "connections, at most", run.PortLimits(s).HeapBytes(), Settings{"cluster.max_nodes"})
	case several:
		p.addHeap(Learner, "connections, at most", run.PortLimits(s).HeapBytes(), nil)
	}
	if !several {
		return
	}
	o := run.GroupOptions(s)
	p.addHeap(Learner, "all-reduce, at most", o.HeapBytes(), Settings{modelBlock})
	if o.MayUseNCCL() {
		p.add(Item{Role: Learner, Label: "NCCL", Bytes: cuda.NCCLHostBytes, Estimate: true, Settings: Settings{"learner.all_reduce"}})
		p.add(Item{Role: GPU, Label: "NCCL", Bytes: cuda.NCCLDeviceBytes, Estimate: true, Settings: Settings{"learner.all_reduce"}})
	}
}

// addOtherLearners adds, to the first learner's items, those of the others that it starts on its host.
func (p *Plan) addOtherLearners() {
	h := p.spec.Host
	for h.Rank = 1; h.Rank < p.spec.Config.LocalLearners(); h.Rank++ {
		spec, err := p.spec.ForHost(h)
		if err != nil {
			p.buildErr = cmp.Or(p.buildErr, err)
			return
		}
		other := &Plan{spec: spec}
		other.addLearner()
		p.actors += other.actors
		p.Learners = h.Rank + 1
		for _, item := range other.Items {
			if item.Label != libraries {
				item.Settings = append(slices.Clone(item.Settings), "learner.count")
				p.add(item)
			}
		}
	}
}

// addNode adds all that is on a node.
func (p *Plan) addNode() {
	s := p.spec
	p.addSharedMemory(Settings{"--count", "actors.envs", "learner.unroll"})

	a := arena.Counting()
	run.NewNodeParts(a, s.Policy, s.Ring)
	p.addArenaItems(Node, a.Items())
	p.addHeap(Node, "Go runtime", ownerRuntimeBytes+s.Actors.Count*bytesPerThread, nil)
	p.addHeap(Node, "connection", bridge.NodeHeapBytes(protocol.Weights(s.Policy.Architecture)), Settings{modelBlock})
	if s.Inference != nil && s.Inference.Device.OnGPU {
		p.addDriver(Node, "actors.inference")
	}
	p.addInferenceServer()
	p.addActors()
}

// addDriver adds what the CUDA driver takes for itself, once in a process.
func (p *Plan) addDriver(role Role, setting Setting) {
	p.add(Item{Role: role, Label: "CUDA driver", Bytes: cuda.DriverBytes, Estimate: true, Settings: Settings{setting}})
	p.ContextBytes = cuda.ContextBytes
}

func (p *Plan) addInferenceServer() {
	s := p.spec
	if s.Inference == nil {
		return
	}
	a := arena.Counting()
	server := run.NewInferenceServer(a, s, s.Host.GPU)
	for _, item := range a.Items() {
		p.add(Item{Role: Server, Label: item.Label, Bytes: item.Bytes, Settings: serverSettings(item.Label)})
	}
	if gpu, ok := server.Device().(*cuda.Device); ok {
		for _, item := range gpu.Items() {
			p.add(Item{Role: GPU, Label: arena.Label(Server) + ": " + item.Label, Bytes: item.Bytes, Settings: serverSettings(item.Label)})
		}
	}
	p.add(Item{Role: Shared, Label: "inference requests", Bytes: s.Inference.Options.Bytes(), Settings: perEnv("actors.inference")})
	p.noteBuildError(a, "actors.envs")
}

func (p *Plan) addSharedMemory(slotSettings Settings) {
	s := p.spec
	replayBytes := arena.Product(s.Ring.Kept, s.Ring.SlotBytes)
	weightsBytes := shm.WeightsBytes(s.Policy.Architecture.Len(), s.WeightReaders())
	p.add(Item{Role: Shared, Label: "trajectory slots", Bytes: max(s.Ring.Bytes()-replayBytes, 1), Settings: slotSettings})
	p.add(Item{Role: Shared, Label: "replay slots", Bytes: replayBytes, Settings: Settings{"replay.slots", "learner.unroll"}})
	p.add(Item{Role: Shared, Label: "published weights", Bytes: weightsBytes, Settings: Settings{modelBlock}})
	p.add(Item{Role: Shared, Label: "past policies", Bytes: selfplay.Bytes(s.Config.SelfPlay.Pool, s.Policy.Architecture.Len()), Settings: Settings{"selfplay.pool", modelBlock}})
}

// addActors adds the actors' processes, and the workers that their envs may have.
func (p *Plan) addActors() {
	s := p.spec
	count, envsEach := s.Actors.Count, s.Actors.EnvsEach
	p.actors = count
	a := arena.Counting()
	envBytes := 0
	for _, envs := range s.EnvVectors() {
		envBytes = arena.Sum(envBytes, s.Env.Bytes(envs))
		if s.Inference != nil {
			s.Policy.NewServedActor(a, run.EnvRange{Count: envs}, nil, nil)
		} else {
			s.Policy.NewActor(a, run.EnvRange{Count: envs}, nil)
		}
	}
	for _, item := range a.Items() {
		p.add(Item{Role: Actors, Label: item.Label, Bytes: arena.Product(count, item.Bytes), Settings: actorSettings(item.Label)})
	}
	p.noteBuildError(a, "actors.envs")

	graphBytes := s.Policy.GraphBytes(envsEach)
	runtimeBytes := actorRuntimeBytes + envsEach*bytesPerEnv
	p.ActorHeapBytes = envBytes + graphBytes + runtimeBytes

	envRole := Actors
	if s.Env.Spec.Workers {
		envRole = Workers
	}
	p.add(Item{Role: envRole, Label: "envs", Bytes: arena.Product(count, envBytes), Estimate: true, Settings: perEnv()})
	if count > 0 {
		p.add(Item{Role: Workers, Label: libraries, Bytes: min(s.Env.Spec.LibraryBytes, arena.Huge), Estimate: true, Settings: Settings{"env"}})
	}
	p.add(Item{Role: Actors, Label: "gorgonia graph", Bytes: arena.Product(count, graphBytes), Estimate: true, Settings: perEnv(modelBlock)})
	p.add(Item{Role: Actors, Label: "Go runtime", Bytes: count * runtimeBytes, Estimate: true, Settings: Settings{"actors.count"}})
}

// addProgram comes last. The probe of the env ends before any buffer is taken, so it counts only by as much as it
// is larger than all the rest.
func (p *Plan) addProgram() {
	program := Item{Role: Shared, Label: "the program", Bytes: programBytes, Estimate: true}
	if c := p.spec.Config; p.spec.Host.IsNode || c.Cluster.Listens() || c.Learner.Count > 1 {
		program.Bytes += networkBytes
	}
	p.add(program)
	probe := p.spec.Env.Spec.ProbeBytes
	if e := p.spec.Evaluation; e != nil {
		probe = max(probe, e.Env.Spec.ProbeBytes)
	}
	whileProbing := arena.Sum(min(probe, arena.Huge), ownerRuntimeBytes, programBytes)
	p.add(Item{Role: Workers, Label: "the probe, at the start", Bytes: whileProbing - p.HostBytes, Estimate: true, Settings: Settings{"env"}})
}

// addArenaItems adds the items of the learner's or the node's arena, or of a GPU's.
func (p *Plan) addArenaItems(role Role, items []arena.Item) {
	for _, item := range items {
		p.add(Item{Role: role, Label: item.Label, Bytes: item.Bytes, Settings: ownerSettings(item.Label)})
	}
}

// addHeap adds an estimate of something on the Go heap of the learner's or the node's process.
func (p *Plan) addHeap(role Role, label arena.Label, bytes int, settings Settings) {
	p.add(Item{Role: role, Label: label, Bytes: bytes, Estimate: true, Settings: settings})
	p.HeapBytes += bytes
}

// noteBuildError blames a setting if an arena has failed. The first failure is kept.
func (p *Plan) noteBuildError(a *arena.Arena, key string) {
	if p.buildErr == nil && a.Err() != nil {
		p.buildErr = p.spec.Config.Problem(key, a.Err().Error()+"; lower this, or make the model smaller")
	}
}
