package driver

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/plan"
)

// gpuNeed is what a run takes on GPUs. It is zero for a run on the CPU.
type gpuNeed struct {
	bytes     int // of each learner, with its context
	learners  int
	first     int  // the GPU of the first learner; the others take the next ones
	anyWillDo bool // the config names none
}

func gpuNeedOf(c *config.Config, s *run.Spec, p *plan.Plan) gpuNeed {
	first, onGPU := s.Config.Learner.GPU()
	if !onGPU {
		return gpuNeed{}
	}
	learners := c.LocalLearners()
	return gpuNeed{
		bytes: p.DeviceBytes + p.ContextBytes, learners: learners, first: first,
		anyWillDo: learners == 1 && !strings.Contains(c.Learner.Device, ":"),
	}
}

// atOnce returns how many such runs the GPUs hold.
func (n gpuNeed) atOnce(gpus []cuda.GPU) (runs int) {
	if n.bytes == 0 {
		return math.MaxInt
	}
	for free := freeBytesOf(gpus); ; runs++ {
		first, ok := n.place(free)
		if !ok || len(gpus) == 0 {
			return runs
		}
		n.add(free, first, -n.bytes)
	}
}

func freeBytesOf(gpus []cuda.GPU) (free []int) {
	for _, gpu := range gpus {
		free = append(free, gpu.Bytes)
	}
	return free
}

// place returns the GPU for the run's first learner, which is the emptiest if any will do, and whether the run has room.
func (n gpuNeed) place(free []int) (first int, ok bool) {
	if n.bytes == 0 || len(free) == 0 {
		return 0, true
	}
	first = n.first
	if n.anyWillDo {
		first = slices.Index(free, slices.Max(free))
	}
	left := slices.Clone(free)
	n.add(left, first, -n.bytes)
	return first, slices.Min(left) >= 0
}

// add adds to the free bytes of the GPU of each of the run's learners.
func (n gpuNeed) add(free []int, first, bytes int) {
	for rank := 0; rank < n.learners && len(free) > 0; rank++ {
		free[(first+rank)%len(free)] += bytes
	}
}

// onlyGPU returns the entry of an environment in which one of this process's GPUs is the only one. Every run's config then
// says "cuda:0", wherever it has been put.
func onlyGPU(index int) string {
	const variable = "CUDA_VISIBLE_DEVICES"
	if visible := os.Getenv(variable); visible != "" {
		return variable + "=" + strings.Split(visible, ",")[index]
	}
	return variable + "=" + strconv.Itoa(index)
}
