package metrics

import (
	"time"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/learner"
)

// Digest is what only one learner knows of an update: its own trajectories, and its own host. The first learner
// records those of all. It is numbers alone, so that it travels as it is.
type Digest = []float64

// These are the places in a digest. From digestEpisodes on, each episode that has ended has its return, its length,
// and the steps of the learner's batch up to its end.
const (
	digestSteps = iota
	digestEnvTime
	digestInferenceTime
	digestIdleTime
	digestEpisodicFill
	digestWaited
	digestRestarts
	digestNodes
	digestReceivedBytes
	digestSentBytes
	digestEpisodes

	valuesPerEpisode = 3
)

// MaxDigestLen returns the room for the digest of a batch of so many steps.
func MaxDigestLen(steps int) int {
	return arena.Sum(digestEpisodes, arena.Product(valuesPerEpisode, steps))
}

// NewDigest writes the digest of an update into some room. restarts is how many of the learner's actors have been
// restarted since its last.
func NewDigest(room []float64, u *learner.Update, restarts int, traffic Traffic) Digest {
	d := room[:digestEpisodes]
	own := actingOf(u)
	d[digestEnvTime], d[digestInferenceTime], d[digestIdleTime] = float64(own.envs), float64(own.inference), float64(own.idle)
	d[digestEpisodicFill], d[digestWaited], d[digestRestarts] = own.episodicFill, float64(u.Waited), float64(restarts)
	d[digestNodes], d[digestReceivedBytes], d[digestSentBytes] = float64(traffic.Nodes), float64(traffic.ReceivedBytes), float64(traffic.SentBytes)
	d[digestSteps] = 0
	for _, sequence := range u.Batch {
		sequence.Slot.Episodes(func(e trajectory.Episode, steps int) {
			d = append(d, e.Return, float64(e.Length), d[digestSteps]+float64(steps))
		})
		d[digestSteps] += float64(sequence.Slot.Steps())
	}
	return d
}

func actingIn(d Digest) acting {
	return acting{
		envs: time.Duration(d[digestEnvTime]), inference: time.Duration(d[digestInferenceTime]), idle: time.Duration(d[digestIdleTime]),
		episodicFill: d[digestEpisodicFill],
	}
}

func trafficIn(d Digest) Traffic {
	return Traffic{Nodes: int(d[digestNodes]), ReceivedBytes: int64(d[digestReceivedBytes]), SentBytes: int64(d[digestSentBytes])}
}

// acting is what the slots' headers say of the actors.
type acting struct {
	envs, inference, idle time.Duration
	episodicFill          float64
}

func actingOf(u *learner.Update) (a acting) {
	for _, sequence := range u.Batch {
		h := sequence.Slot.Header()
		a.add(acting{envs: h.EnvTime, inference: h.InferenceTime, idle: h.WaitTime, episodicFill: float64(h.EpisodicFill)})
	}
	return a
}

func (a *acting) add(more acting) {
	a.envs += more.envs
	a.inference += more.inference
	a.idle += more.idle
	a.episodicFill = max(a.episodicFill, more.episodicFill)
}
