// Package run turns a config into the Spec of a run, and builds a run's parts from that.
//
// Resolve is a pure function from the config, the env's spaces and the host to the Spec. Probe finds out the
// last two. The constructors take their memory from an arena, which counts for a plan and maps for a run.
//
// The packages below this one each do one thing with a Spec: plan it, train it, supervise its actors, act for
// it as a node, evaluate it, or time its stages.
package run

import (
	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/rollout/schedule"
	"github.com/impala/impala/shm"
)

// Spec is a run as one learner or one node sees it, with every default worked out. It holds no buffers, and nothing changes it
// once Resolve has returned: a variant of a run is resolved anew, from Config.With.
type Spec struct {
	Config *config.Config // complete
	HCL    string         // Config as text, which the run's folder and its checkpoints keep
	JSON   []byte         // the same, for other tools
	Share  *config.Config // Config with this learner's part of the batch and of the host's actors
	Host   Host

	Env      Env
	Policy   Policy
	Schedule schedule.Schedule
	Actors   schedule.Actors // of this learner or node
	// VacantActors is how many more actors must join from nodes before the run can learn.
	VacantActors int
	Ring         shm.Geometry // of this learner or node
	Inference    *Inference   // nil if each actor runs the network itself
	Evaluation   *Evaluation  // nil unless Probe has found the run to be evaluated in training
	Learner      Learner      // a node has none, and leaves it zero
}

// Host is what a Spec needs to know about the machine that it is for, which need not be this one.
type Host struct {
	CPUs   int
	Memory host.Limit
	// GPU is the one that learner.device = "auto" takes. It is zero if there is none.
	GPU cuda.GPU

	// Rank says which of the run's learners the spec is for. The first has 0.
	Rank int
	// IsNode says that the host only acts, for a learner that lacks VacantActors.
	IsNode       bool
	VacantActors int
}

// LocalHost returns this machine's CPUs and memory. Probe looks for its GPU.
func LocalHost() Host { return Host{CPUs: host.CPUs(), Memory: host.MemoryLimit()} }

// WeightReaders returns how many may pin the published weights at once: each actor, and the two below.
func (s *Spec) WeightReaders() int { return s.Actors.Count + 2 }

// NodesReader returns the reader that sends the weights to nodes.
func (s *Spec) NodesReader() int { return s.Actors.Count }

// InferenceReader returns the inference server's reader.
func (s *Spec) InferenceReader() int { return s.Actors.Count + 1 }

// ReportedTasks returns the tasks that have figures of their own, which are those of env.tasks.
func (s *Spec) ReportedTasks() (tasks []metrics.Task) {
	for i, name := range s.Config.Env.TaskNames() {
		tasks = append(tasks, metrics.Task{Name: name, Reference: s.Env.Tasks[i].Reference})
	}
	return tasks
}
