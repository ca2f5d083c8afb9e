// Package metrics turns the learner's updates into the figures that a run reports.
package metrics

import (
	"github.com/impala/impala/internal/proc/guard"
)

// Line is one line of metrics.jsonl. A nil figure is one that there is no data for yet. Figures
// reads the tags group, kind and help.
type Line struct {
	UnixTime float64 `json:"unix_time"`
	Seconds  float64 `json:"seconds" group:"progress" kind:"total" help:"Seconds of training."`
	Steps    int64   `json:"steps" group:"progress" kind:"total" help:"Steps that the learner has consumed."`
	Frames   int64   `json:"frames" group:"progress" kind:"total" help:"Steps times the frame skip at which they were played."`
	Updates  int64   `json:"updates" group:"progress" kind:"total" help:"Updates of the weights."`
	Episodes int64   `json:"episodes" group:"progress" kind:"total" help:"Episodes that have ended."`

	ReturnMean *float64 `json:"return_mean" group:"episode" help:"Mean return of the last 100 episodes."`
	LengthMean *float64 `json:"length_mean" group:"episode" help:"Mean length of the last 100 episodes."`
	Info       Info     `json:"info,omitempty"` // over the last 100 episodes
	Suite
	Evaluation *Evaluation `json:"evaluation,omitempty"`

	// Only a run with self-play has these.
	Rating  *float64 `json:"rating,omitempty" group:"selfplay" help:"Elo rating of the present policy, which starts at 0."`
	WinRate *float64 `json:"win_rate,omitempty" group:"selfplay" help:"Share of the games against past policies that were won, with a draw as a half."`

	StepsPerSecond  float64 `json:"steps_per_second" group:"speed" help:"Steps a second."`
	FramesPerSecond float64 `json:"frames_per_second" group:"speed" help:"Frames a second."`

	// These are means over the latest interval that had an update.
	LearningRate *float64 `json:"learning_rate" group:"learner" help:"The optimizer's learning rate."`
	ValueMean    *float64 `json:"value_mean" group:"learner" help:"Mean predicted value."`
	Entropy      *float64 `json:"entropy" group:"learner" help:"Mean entropy of the policy, in nats."`
	PolicyLoss   *float64 `json:"policy_loss" group:"loss" help:"Policy loss for each step."`
	BaselineLoss *float64 `json:"baseline_loss" group:"loss" help:"Value loss for each step, without its cost."`
	EntropyLoss  *float64 `json:"entropy_loss" group:"loss" help:"Entropy loss for each step, without its cost."`
	GradientNorm *float64 `json:"gradient_norm" group:"learner" help:"Norm of the gradient before clipping."`
	PolicyLag    *float64 `json:"policy_lag" group:"learner" help:"Updates between acting and learning."`
	Bottleneck   *string  `json:"bottleneck"`

	ExplainedVariance *float64 `json:"explained_variance" group:"learner" help:"Share of the value targets' variance that the value explains."`

	// So are these, which only runs with PopArt, PPO, a model's own loss or a bonus have.
	PopArtMean   *float64 `json:"popart_mean,omitempty" group:"learner" help:"The mean by which value targets are normalised."`
	PopArtStd    *float64 `json:"popart_std,omitempty" group:"learner" help:"The standard deviation by which value targets are normalised."`
	KL           *float64 `json:"approx_kl,omitempty" group:"learner" help:"Approximate KL divergence from the policy that acted."`
	ClipFraction *float64 `json:"clip_fraction,omitempty" group:"learner" help:"Share of steps that PPO clipped."`
	ModelLoss    *float64 `json:"model_loss,omitempty" group:"loss" help:"A gorgonia model's own loss for each step."`
	BonusMean    *float64 `json:"bonus_mean,omitempty" group:"exploration" help:"Mean bonus for each step."`
	EpisodicFill *float64 `json:"episodic_fill,omitempty" group:"exploration" help:"Fraction of the fullest episodic table that is in use."`
	LifetimeFill *float64 `json:"lifetime_fill,omitempty" group:"exploration" help:"Fraction of the lifetime table that was in use at the latest update."`

	MemoryBytes   *int           `json:"memory_bytes" group:"system" help:"PSS of the process tree."`
	Memory        *guard.Account `json:"memory"`
	Goroutines    int            `json:"goroutines" group:"system" help:"Goroutines in the learner's process."`
	ActorRestarts int64          `json:"actor_restarts" group:"system" kind:"total" help:"Restarts of actors."`
	Traffic

	// Only a run with several learners has these.
	Learners       *int     `json:"learners,omitempty" group:"cluster" help:"Synchronous learners."`
	AllReduceShare *float64 `json:"all_reduce_share,omitempty" group:"cluster" help:"Share of the first learner's time in which it sums with the others, or waits for them."`
	AllReduceBytes *int64   `json:"all_reduce_bytes,omitempty" group:"cluster" kind:"total" help:"Bytes that the first learner has sent to the next by gRPC since the run was started or resumed."`
}

// These are the values of Line.Bottleneck.
const (
	Learner   = "learner"
	Network   = "network"
	Inference = "inference"
	Envs      = "envs"
)

// Run is what the figures of a run depend on.
type Run struct {
	Envs               int // on the learners' hosts
	Learners           int
	FrameSkip          int
	PPO, PopArt        bool
	Episodic, Lifetime bool
	TakesTurns         bool // acting and learning never overlap
	ModelLoss          bool // the model adds a loss of its own
	Tasks              []Task
	Metrics            []string // that the env reports
	Agents             int      // of a game
	Opponents          int      // places in the pool of past policies
}

// Traffic is the nodes that are connected to the learners, and their bytes on the network.
type Traffic struct {
	Nodes         int   `json:"nodes" group:"cluster" help:"Nodes that are acting."`
	ReceivedBytes int64 `json:"received_bytes" group:"cluster" kind:"total" help:"Bytes from nodes since the run was started or resumed."`
	SentBytes     int64 `json:"sent_bytes" group:"cluster" kind:"total" help:"Bytes to nodes since the run was started or resumed."`
}

func (t Traffic) plus(more Traffic) Traffic {
	return Traffic{Nodes: t.Nodes + more.Nodes, ReceivedBytes: t.ReceivedBytes + more.ReceivedBytes, SentBytes: t.SentBytes + more.SentBytes}
}
