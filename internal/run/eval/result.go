package eval

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/saved"
)

// Result is the returns of an evaluation. In a game, an episode's are the mean over the agents that the policy has played.
type Result struct {
	saved.Origin
	Episodes   int          `json:"episodes"`
	ReturnMean float64      `json:"return_mean"`
	Interval   *[2]float64  `json:"return_ci95"` // of the mean; one episode has none
	LengthMean float64      `json:"length_mean"`
	Returns    []float64    `json:"returns"` // one task after the other
	Info       metrics.Info `json:"info,omitempty"`
	GIF        *Video       `json:"gif,omitempty"`
	MP4        *Video       `json:"mp4,omitempty"`
	metrics.Suite

	// Only an evaluation against an opponent has these.
	Opponent string `json:"opponent,omitempty"`
	*Record
	Seats map[string]Seat `json:"seats,omitempty"` // by the agent that the policy has played
}

// Record counts the games in which the policy has earned more than its opponent, as much, and less.
type Record struct {
	Wins   int `json:"wins"`
	Draws  int `json:"draws"`
	Losses int `json:"losses"`
}

// Seat is the games in which the policy has played one agent.
type Seat struct {
	Episodes   int     `json:"episodes"`
	ReturnMean float64 `json:"return_mean"`
	Record
}

// episode is one that has been played, or a whole game.
type episode struct {
	total, length float64
	metrics       []float32 // the env's
	seat          int
	points        float64 // against an opponent
	unplayed      bool    // a side had no agent in the game, so it counts for nothing
}

// summarize gives the mean return its 95% confidence interval, from Student's t.
func summarize(episodes []episode, metricNames []string) Result {
	r := Result{Episodes: len(episodes)}
	var returnSum, lengthSum float64
	means := make([]trajectory.MetricMean, len(metricNames))
	for _, e := range episodes {
		r.Returns = append(r.Returns, e.total)
		returnSum += e.total
		lengthSum += e.length
		trajectory.AddMetrics(means, e.metrics)
	}
	n := float64(len(episodes))
	r.ReturnMean = returnSum / n
	r.LengthMean = lengthSum / n
	r.Info = metrics.NewInfo(metricNames, means)
	if n < 2 {
		return r
	}
	var squares float64
	for _, value := range r.Returns {
		squares += (value - r.ReturnMean) * (value - r.ReturnMean)
	}
	// With n−1 degrees of freedom, t²/(n−1+t²) follows a beta distribution.
	x := mathext.InvRegIncBeta(0.5, (n-1)/2, 0.95)
	margin := math.Sqrt(x / (1 - x) * squares / n)
	r.Interval = &[2]float64{r.ReturnMean - margin, r.ReturnMean + margin}
	return r
}

// addTasks adds the figures of each task that has been played, if the run has tasks.
func (r *Result) addTasks(spec *run.Spec, chosen []int, played [][]episode) {
	reported := spec.ReportedTasks()
	if reported == nil {
		return
	}
	var tasks []metrics.Task
	var lines []metrics.TaskLine
	for i, task := range chosen {
		own := summarize(played[i], spec.Env.Spec.Metrics)
		steps := int64(math.Round(own.LengthMean * float64(own.Episodes)))
		tasks = append(tasks, reported[task])
		lines = append(lines, metrics.TaskLine{ReturnMean: &own.ReturnMean, LengthMean: &own.LengthMean, Episodes: int64(own.Episodes), Steps: steps, Info: own.Info})
	}
	r.Suite = metrics.NewSuite(tasks, lines)
}

func (r *Result) addMatches(opponent string, spec *run.Spec, chosen []int, played [][]episode) {
	r.Opponent, r.Record, r.Seats = opponent, &Record{}, map[string]Seat{}
	for i, task := range chosen {
		for _, e := range played[i] {
			name := spec.Env.Tasks[task].Agents[e.seat]
			seat := r.Seats[name]
			seat.Episodes++
			seat.ReturnMean += (e.total - seat.ReturnMean) / float64(seat.Episodes)
			seat.add(e.points)
			r.add(e.points)
			r.Seats[name] = seat
		}
	}
}

func (r *Record) add(points float64) {
	switch points {
	case 1:
		r.Wins++
	case 0:
		r.Losses++
	default:
		r.Draws++
	}
}
