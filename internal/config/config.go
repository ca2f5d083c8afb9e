// Package config is the schema of a run's settings. It reads them from HCL and from --set, refuses those that
// cannot work together, and writes them back.
//
// The tagged structs here and in each env are the only schema. Package hclbind explains the tags that decode a
// setting, and role.go those that say which hosts read it.
package config

import (
	"regexp"
	"strconv"
	"time"

	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
)

// Config is a run's settings. One that Load returns has every default that follows from the config alone. The
// other defaults follow the env's spaces or the host. Choose adds those that decide what is learned, and Complete
// those in Derived.
type Config struct {
	Defaults     int           `hcl:"defaults" role:"learner" range:"[1,2]"`
	Seed         int64         `hcl:"seed" role:"learner" range:"[0,]"`
	Steps        int64         `hcl:"steps" role:"learner" range:"[1,1e16]"`
	TargetReturn *float64      `hcl:"target_return" role:"learner"`
	Duration     time.Duration `hcl:"duration" none:"true" role:"learner"`                  // 0 is no limit
	InitFrom     string        `hcl:"init_from" none:"true" role:"learner" relative:"file"` // a run or a checkpoint whose weights a new run starts with

	Env         Env
	Model       Model
	Algorithm   Algorithm
	Optimizer   Optimizer
	Replay      Replay
	SelfPlay    SelfPlay
	Exploration exploration.Settings
	Actors      Actors
	Learner     Learner
	Memory      Memory
	Cluster     Cluster
	Checkpoint  Checkpoint
	Metrics     Metrics
	Evaluation  Evaluation
	Population  Population

	origin      origin
	places      hclbind.Places
	choices     []Choice
	staleTarget *float64
	agents      int  // in each instance of the env, once ForAgents has said so
	complete    bool // it has the derived defaults
}

// Model is the model block.
type Model = network.Settings

// Actors is the actors block. It describes the actor processes of one host.
type Actors struct {
	Count        int           `hcl:"count" role:"host" derived:"true" range:"[0,4096]"`
	Envs         int           `hcl:"envs" role:"actor" derived:"true" range:"[1,65536]"`                     // in each actor
	Precision    string        `hcl:"precision" role:"actor" feature:"actors.precision" oneof:"float32,int8"` // of inference
	Inference    string        `hcl:"inference" role:"actor" feature:"actors.inference" oneof:"local,server,auto"`
	MaxRestarts  int           `hcl:"max_restarts" role:"actor" range:"[0,]"`
	Timeout      time.Duration `hcl:"timeout" role:"actor"`                                      // of the watchdog; 0 turns it off
	CloseTimeout time.Duration `hcl:"close_timeout" role:"actor" feature:"actors.close_timeout"` // for an actor's envs
}

// Learner is the learner block.
type Learner struct {
	Count           int    `hcl:"count" role:"learner" range:"[1,1024]"`                 // synchronous learners, which share each batch
	Unroll          int    `hcl:"unroll" role:"actor" range:"[1,1048576]"`               // steps in a trajectory
	Batch           int    `hcl:"batch" role:"actor" range:"[1,1048576]"`                // trajectories in an update
	MicrobatchSteps int    `hcl:"microbatch" role:"learner" derived:"true" range:"[1,]"` // on the device at once, before rounding to whole sequences
	Queue           int    `hcl:"queue" role:"learner" range:"[0,1048576]"`              // full trajectories that may wait
	Threads         int    `hcl:"threads" role:"learner" derived:"true" range:"[1,1024]"`
	Device          string `hcl:"device" role:"learner"`
	Precision       string `hcl:"precision" role:"learner" oneof:"float32,bf16"`
	AllReduce       string `hcl:"all_reduce" role:"learner" oneof:"auto,grpc,nccl"`
	Schedule        string `hcl:"schedule" role:"actor" feature:"learner.schedule" oneof:"async,lockstep"`
	Lag             int    `hcl:"lag" role:"actor" feature:"learner.schedule" range:"[0,1]"` // in updates

	Timeout time.Duration `hcl:"timeout" role:"learner"` // of each wait for a GPU
}

// These are values of the learner's Device and Precision, and of the actors' Precision and Inference.
const (
	Auto    = "auto"
	CPU     = "cpu"
	Float32 = "float32"
	Int8    = "int8"
	Local   = "local"
	Server  = "server"
)

var gpuPattern = regexp.MustCompile(`^cuda(?::(\d{1,4}))?$`)

// GPU returns the index of the GPU that Device names, if it names one.
func (l Learner) GPU() (index int, ok bool) {
	match := gpuPattern.FindStringSubmatch(l.Device)
	if match == nil {
		return 0, false
	}
	index, _ = strconv.Atoi(match[1]) // "cuda" has no digits, and means the first
	return index, true
}

// OnGPU reports whether Device names a GPU.
func (l Learner) OnGPU() bool {
	_, ok := l.GPU()
	return ok
}

// Memory is the memory block. A size of 0 stands for the host's limit, or for the memory guard's default.
type Memory struct {
	Limit  hclbind.Bytes `hcl:"limit" role:"host"`
	Margin hclbind.Bytes `hcl:"margin" role:"host"`
	Growth hclbind.Bytes `hcl:"growth" role:"actor"`
}

// Checkpoint is the checkpoint block.
type Checkpoint struct {
	Every Period `hcl:"every" role:"learner"`
	Keep  int    `hcl:"keep" role:"learner" range:"[1,]"`
}
