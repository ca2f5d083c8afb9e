package bench

import (
	"math"
	"reflect"
	"slices"
)

// Figures are those of one repeat. One that this system cannot give is 0.
type Figures struct {
	Whole
	Stages `json:"alone"`

	FramesPerSecond       float64 `json:"frames_per_second"`
	CeilingStepsPerSecond float64 `json:"ceiling_steps_per_second"`
	CeilingShare          float64 `json:"ceiling_share"`
	WireBytesPerFrame     float64 `json:"wire_bytes_per_frame"` // the sum of the next two
	WireUpBytesPerFrame   float64 `json:"wire_up_bytes_per_frame"`
	WireDownBytesPerFrame float64 `json:"wire_down_bytes_per_frame"`
	HeapBytesPerFrame     float64 `json:"heap_bytes_per_frame"`
}

// Whole is what a run did after its warm-up. Times are seconds for a step.
type Whole struct {
	StepsPerSecond  float64 `json:"steps_per_second"`
	PolicyLag       float64 `json:"policy_lag"`
	PeakMemoryBytes float64 `json:"peak_memory_bytes"`
	// CPU time: of the whole tree, and of each role in it.
	CPU        float64 `json:"cpu_seconds_per_step"`
	LearnerCPU float64 `json:"learner_cpu_seconds_per_step"`
	ActorsCPU  float64 `json:"actors_cpu_seconds_per_step"`
	WorkersCPU float64 `json:"workers_cpu_seconds_per_step"`
	// The shares of their time that the learner waits for a batch, and actors for slots.
	LearnerWaits float64 `json:"learner_waits"`
	ActorsWait   float64 `json:"actors_wait"`
	// With several learners: the share of the first one's time in the all-reduce, and what it sends for that by gRPC.
	AllReduceShare float64 `json:"all_reduce_share"`
	AllReduceBytes float64 `json:"all_reduce_bytes_per_update"`

	LearnerHeap float64 `json:"learner_heap_bytes_per_step"`
}

// Stages is what each stage takes alone. Times are seconds for a step.
type Stages struct {
	Envs         float64 `json:"envs_seconds_per_step"`
	Emulator     float64 `json:"emulator_seconds_per_step"`
	Inference    float64 `json:"inference_seconds_per_step"`
	SharedMemory float64 `json:"shared_memory_seconds_per_step"`
	GRPC         float64 `json:"grpc_seconds_per_step"`
	Learner      float64 `json:"learner_seconds_per_step"`
	Peak         float64 `json:"peak_flop_per_second"` // of one core
	ActorHeap    float64 `json:"actor_heap_bytes_per_step"`
	WireUp       float64 `json:"wire_up_bytes_per_step"`
	WireDown     float64 `json:"wire_down_bytes_per_step"`
	// These are of one all-reduce between a pair of learners, and for each of the two.
	PairSeconds float64 `json:"all_reduce_seconds"`
	PairBytes   float64 `json:"all_reduce_bytes"`
}

// maxPreprocessing keeps slow preprocessing from lowering the ceiling: it counts as at most this share of
// the bare emulator's time.
const maxPreprocessing = 0.25

func (r *Report) combine(whole Whole, alone Stages) Figures {
	frames := float64(r.FrameSkip)
	f := Figures{
		Whole: whole, Stages: alone, FramesPerSecond: whole.StepsPerSecond * frames,
		WireUpBytesPerFrame: alone.WireUp / frames, WireDownBytesPerFrame: alone.WireDown / frames,
		WireBytesPerFrame: (alone.WireUp + alone.WireDown) / frames, HeapBytesPerFrame: (whole.LearnerHeap + alone.ActorHeap) / frames,
	}
	env := alone.Envs
	if alone.Emulator > 0 {
		env = min(env, (1+maxPreprocessing)*alone.Emulator)
	}
	if alone.Peak > 0 && r.FLOPPerStep > 0 {
		f.CeilingStepsPerSecond = float64(r.CPUs) / (env + r.FLOPPerStep/alone.Peak)
		f.CeilingShare = whole.StepsPerSecond / f.CeilingStepsPerSecond
	}
	return f
}

// medians returns the median of each field, for a struct whose fields are all float64.
func medians[T any](samples []T) (middle T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if field.Anonymous {
			continue
		}
		values := each(samples, func(sample T) float64 { return reflect.ValueOf(sample).FieldByIndex(field.Index).Float() })
		reflect.ValueOf(&middle).Elem().FieldByIndex(field.Index).SetFloat(median(values))
	}
	return middle
}

func each[T any](samples []T, figure func(T) float64) (values []float64) {
	for _, sample := range samples {
		values = append(values, figure(sample))
	}
	return values
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// geometricMean is 0 if any value is.
func geometricMean(values []float64) float64 {
	logs := 0.0
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
