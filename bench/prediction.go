package bench

import (
	"cmp"
	"time"
)

// Link is the network between the hosts of a cluster. Its zero value is 10 Gbit/s, with a delay of 100 µs.
type Link struct {
	BitsPerSecond float64       // in each direction
	Delay         time.Duration // one way
}

// Prediction is the rate of a cluster, as it follows from the stages that were measured alone. Each learner has a host
// like this one to itself, with this run's batch for one learner. Other hosts like this one act.
type Prediction struct {
	Learners        int     `json:"learners"`
	StepsPerSecond  float64 `json:"steps_per_second"`
	FramesPerSecond float64 `json:"frames_per_second"`
	AllReduceShare  float64 `json:"all_reduce_share"` // of a learner's time
	ActorCores      float64 `json:"actor_cores"`      // that keep up with the learners
}

const maxPredictedLearners = 128

// updateShape is what one learner does in an update.
type updateShape struct{ steps, allReduces float64 }

// predict returns a prediction for each power of two.
func (r *Report) predict(u updateShape, link Link) (all []Prediction) {
	linkBytes := cmp.Or(link.BitsPerSecond, 10e9) / 8
	delay := cmp.Or(link.Delay, 100*time.Microsecond).Seconds()
	// Each end of a connection is taken to do half of gRPC's work, which a learner spreads over its CPUs.
	learning := u.steps * (r.Learner + r.GRPC/2/float64(r.CPUs))
	acting := r.Stages.Envs + r.Inference + r.GRPC/2

	for learners := 1; learners <= maxPredictedLearners; learners *= 2 {
		n := float64(learners)
		// Each of n learners sends 2 (n − 1) / n times what each of two does. The gradient and the totals each take
		// 2 (n − 1) hops.
		bytes := 2 * (n - 1) / n * r.PairBytes
		summing := u.allReduces * (max(2*(n-1)/n*r.PairSeconds, bytes/linkBytes) + 4*(n-1)*delay)
		receiving := (u.steps*r.WireUp + u.allReduces*bytes) / linkBytes
		update := max(learning+summing, receiving)
		rate := n * u.steps / update
		all = append(all, Prediction{
			Learners: learners, StepsPerSecond: rate, FramesPerSecond: rate * float64(r.FrameSkip),
			AllReduceShare: summing / update, ActorCores: rate * acting,
		})
	}
	return all
}
