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

// These are the places in a digest. From digestLists on it has the steps of each task, the games and the points against
// each past policy, and for each episode that has ended its return, its length, its task, the steps of the learner's
// batch up to its end, and then the env's metrics.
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
	digestLists

	valuesPerEpisode = 4
)

// MaxDigestLen returns the room for the digest of a batch of so many steps.
func MaxDigestLen(steps int, e trajectory.Extras) int {
	return arena.Sum(digestLists+e.Tasks+2*e.Opponents, arena.Product(valuesPerEpisode+e.Metrics, steps))
}

func listsIn(d Digest, tasks, opponents int) (taskSteps, matches, episodes []float64) {
	lists := d[digestLists:]
	return lists[:tasks], lists[tasks:][:2*opponents], lists[tasks+2*opponents:]
}

// NewDigest writes the digest of an update into some room. restarts is how many of the learner's actors have been
// restarted since its last.
func NewDigest(room []float64, extras trajectory.Extras, u *learner.Update, restarts int, traffic Traffic) Digest {
	d := room[:MaxDigestLen(0, extras)]
	clear(d)
	taskSteps, matches, _ := listsIn(d, extras.Tasks, extras.Opponents)
	own := actingOf(u)
	d[digestEnvTime], d[digestInferenceTime], d[digestIdleTime] = float64(own.envs), float64(own.inference), float64(own.idle)
	d[digestEpisodicFill], d[digestWaited], d[digestRestarts] = own.episodicFill, float64(u.Waited), float64(restarts)
	d[digestNodes], d[digestReceivedBytes], d[digestSentBytes] = float64(traffic.Nodes), float64(traffic.ReceivedBytes), float64(traffic.SentBytes)
	for _, sequence := range u.Batch {
		slot := sequence.Slot
		slot.Episodes(func(e trajectory.Episode, steps int, metrics []float32) {
			d = append(d, e.Return, float64(e.Length), float64(slot.Task()), d[digestSteps]+float64(steps))
			for _, v := range metrics {
				d = append(d, float64(v))
			}
		})
		d[digestSteps] += float64(slot.Steps())
		if extras.Tasks > 0 {
			taskSteps[slot.Task()] += float64(slot.Steps())
		}
		for place, m := range slot.Matches() {
			matches[2*place] += float64(m.Games)
			matches[2*place+1] += float64(m.Points)
		}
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
