package metrics

import (
	"math/bits"
	"strconv"

	"github.com/impala/impala/internal/rollout/trajectory"
)

// recentEpisodes is the number of latest episodes that the means, and the target, are taken over.
const recentEpisodes = 100

// recent holds the latest episodes of so many in all.
type recent struct {
	episodes [recentEpisodes]trajectory.Episode
	total    int64
}

func (r *recent) add(e trajectory.Episode) {
	r.episodes[r.total%recentEpisodes] = e
	r.total++
}

// restored returns the latest episodes of so many in all.
func restored(latest []trajectory.Episode, total int64) recent {
	r := recent{total: max(0, total-int64(len(latest)))}
	for _, e := range latest {
		r.add(e)
	}
	return r
}

func (r *recent) len() int64 { return min(r.total, recentEpisodes) }

// list returns the episodes, oldest first.
func (r *recent) list() []trajectory.Episode {
	var list []trajectory.Episode
	for i := r.total - r.len(); i < r.total; i++ {
		list = append(list, r.episodes[i%recentEpisodes])
	}
	return list
}

func (r *recent) sums() (returns, lengths float64) {
	for _, e := range &r.episodes {
		returns += e.Return
		lengths += float64(e.Length)
	}
	return returns, lengths
}

// EpisodesHeader returns the first line of episodes.csv.
func EpisodesHeader(hasTasks bool) string {
	if hasTasks {
		return "step,return,length,task\n"
	}
	return "step,return,length\n"
}

// maxUnsampledEpisodes is the number of episodes that episodes.csv holds in full.
const maxUnsampledEpisodes = 250_000

// maxRowBytes has room for the longest name of a task.
const maxRowBytes = 512

// hasRow reports whether the episode with this index, from 0, gets a row. Each time the count
// doubles past maxUnsampledEpisodes, half as many do, so the file grows with the logarithm of the count.
func hasRow(index int64) bool {
	stride := int64(1) << bits.Len64(uint64(index/maxUnsampledEpisodes))
	return index%stride == 0
}

// appendRow ends the row with its last cells, which have the line's end.
func appendRow(row []byte, step int64, e trajectory.Episode, last string) []byte {
	row = append(strconv.AppendInt(row, step, 10), ',')
	row = append(strconv.AppendFloat(row, e.Return, 'g', 9, 64), ',')
	return append(strconv.AppendInt(row, e.Length, 10), last...)
}
