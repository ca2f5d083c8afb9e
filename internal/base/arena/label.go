package arena

// Label names a line of an arena's account. `impala plan` prints it, beside the settings that its size follows.
type Label string

// These are the labels that several packages share, or whose size follows more than the model. They are
// untyped, so that they also suit a device's Alloc, which takes a string.
const (
	Weights           = "weights"
	Gradient          = "gradient"
	OptimizerState    = "optimizer state"
	Activations       = "activations"
	TransposedWeights = "transposed weights"
	Int8Weights       = "int8 weights"
	KernelScratch     = "kernel tables and scratch"
	CheckpointBuffers = "checkpoint buffers"

	PinnedStaging      = "pinned staging"
	StagedTrajectories = "staged trajectories"

	IndexQueues    = "index queues"
	PPOTargets     = "PPO's order and targets"
	EpisodicCounts = "episodic counts"
	LifetimeCounts = "lifetime counts"
	Reports        = "reports of updates"
	MessageBuffers = "message buffers"
)
