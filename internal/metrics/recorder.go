package metrics

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/learner"
)

// Recorder accumulates updates, and writes metrics.jsonl and episodes.csv. Any goroutine may use it.
type Recorder struct {
	mu        sync.Mutex
	run       Run
	frameSkip int64
	start     mark      // of this process
	before    History   // the seconds and the frames of earlier starts
	first     mark      // the first update of this process
	recorded  mark      // the last line
	stopped   time.Time // zero while the run learns
	line      Line
	interval  interval
	recent    recent
	tasks     []taskRecord
	ladder    ladder

	firstReturns  []float64
	othersTraffic Traffic // of the other learners, as of the latest update

	lines    io.Writer
	episodes *bufio.Writer
	rows     rowFormat
	digested []float32 // the metrics of one episode in a digest
}

// mark is the step count at some time.
type mark struct {
	time  time.Time
	steps int64
}

func (m mark) rateUntil(later mark) float64 {
	return float64(later.steps-m.steps) / max(later.time.Sub(m.time).Seconds(), 1e-9)
}

// NewRecorder goes on from a history, which is zero in a new run.
func NewRecorder(p learner.Progress, h History, run Run) *Recorder {
	now := mark{time: time.Now(), steps: p.Steps}
	r := &Recorder{run: run, frameSkip: int64(max(run.FrameSkip, 1)), start: now, recorded: now, digested: make([]float32, len(run.Metrics))}
	r.before = History{Seconds: h.Seconds, Frames: cmp.Or(h.Frames, p.Steps*r.frameSkip)}
	r.line = Line{Steps: p.Steps, Updates: p.Updates, ActorRestarts: h.ActorRestarts}
	r.recent = restored(h.ofAllTasks(), run.Metrics)
	r.tasks = restoredTasks(run, h.Tasks)
	r.ladder = restoredLadder(run.Opponents, h.Ratings)
	r.firstReturns = append(make([]float64, 0, firstEpisodes), h.FirstReturns...)
	return r
}

// EpisodeColumns returns those that episodes.csv needs.
func (r *Recorder) EpisodeColumns() []string { return r.run.EpisodeColumns() }

// Attach gives the recorder its files, and the columns that the second has. It comes before Observe and Record.
func (r *Recorder) Attach(lines, episodes io.Writer, columns []string) {
	r.rows = newRowFormat(r.run, columns)
	r.lines = lines
	r.episodes = bufio.NewWriter(episodes)
}

// Observe counts an update and the episodes that ended in its batch, also in the parts that other learners had. It does
// not allocate.
func (r *Recorder) Observe(u *learner.Update, others ...Digest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := r.line.Steps
	for _, sequence := range u.Batch {
		r.observeSlot(sequence.Slot, step)
		step += int64(sequence.Slot.Steps())
	}
	r.othersTraffic = Traffic{}
	for _, d := range others {
		r.observeDigest(d, step)
		step += int64(d[digestSteps])
	}
	for task := range r.tasks {
		r.tasks[task].scale = u.TaskScales[task]
	}
	r.interval.addGames(r.ladder.rate())
	r.line.Steps = max(step, u.Progress.Steps) // A learner may have been lost before its report.
	r.line.Updates = u.Progress.Updates
	r.interval.add(u, others)
	if r.first.time.IsZero() {
		r.first = mark{time: time.Now(), steps: r.line.Steps}
	}
}

// observeSlot counts a trajectory that begins after so many steps of the run.
func (r *Recorder) observeSlot(slot trajectory.Slot, step int64) {
	slot.Episodes(func(e trajectory.Episode, steps int, metrics []float32) {
		r.addEpisode(e, metrics, slot.Task(), step+int64(steps))
	})
	if len(r.tasks) > 0 {
		r.tasks[slot.Task()].steps += int64(slot.Steps())
	}
	for place, m := range slot.Matches() {
		r.ladder.add(place, m)
	}
}

// observeDigest is observeSlot for another learner's part of a batch.
func (r *Recorder) observeDigest(d Digest, step int64) {
	taskSteps, matches, episodes := listsIn(d, len(r.tasks), r.run.Opponents)
	for e := range slices.Chunk(episodes, valuesPerEpisode+len(r.digested)) {
		for i, v := range e[valuesPerEpisode:] {
			r.digested[i] = float32(v)
		}
		r.addEpisode(trajectory.Episode{Return: e[0], Length: int64(e[1])}, r.digested, int(e[2]), step+int64(e[3]))
	}
	for task, steps := range taskSteps {
		r.tasks[task].steps += int64(steps)
	}
	for place := range r.run.Opponents {
		r.ladder.add(place, trajectory.Matches{Games: float32(matches[2*place]), Points: float32(matches[2*place+1])})
	}
	r.line.ActorRestarts += int64(d[digestRestarts])
	r.othersTraffic = r.othersTraffic.plus(trafficIn(d))
}

func (r *Recorder) addEpisode(e trajectory.Episode, metrics []float32, task int, step int64) {
	var taskCell string
	if len(r.tasks) > 0 {
		r.tasks[task].recent.add(e, metrics)
		taskCell = r.tasks[task].cell
	}
	if hasRow(r.recent.total) {
		_, _ = r.episodes.Write(r.rows.format(step, e, taskCell, metrics)) // A bufio.Writer keeps its first error for Flush.
	}
	r.noteFirstReturn(e.Return)
	r.recent.add(e, metrics)
}

// CountRestarts counts restarts of actors.
func (r *Recorder) CountRestarts(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.line.ActorRestarts += int64(n)
}

// Reached reports whether a full window of episodes has a mean return of at least target.
func (r *Recorder) Reached(target float64) bool {
	score := r.Score()
	return score.FullWindow() && score.Mean >= target
}

// Peek returns the figures of this moment, with the rate since this process's first update. The means
// are those of the last line or, until a line has had any, of the updates so far.
func (r *Recorder) Peek() Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := r.now(r.afterStartup())
	if line.Bottleneck == nil {
		r.interval.describe(&line, r.run)
	}
	return line
}

// Account records the host's memory and its traffic. A measurement of 0 bytes stands for none, and is ignored.
func (r *Recorder) Account(memory guard.Account, traffic Traffic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.line.Traffic = traffic.plus(r.othersTraffic)
	if memory.Actual.Total() > 0 {
		r.line.MemoryBytes = new(memory.Actual.Total())
		r.line.Memory = &memory
	}
	r.line.Goroutines = runtime.NumGoroutine()
}

// AccountAllReduce records the bytes that this learner has sent to the others, if there are any.
func (r *Recorder) AccountAllReduce(sent int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.run.Learners > 1 {
		r.line.Learners, r.line.AllReduceBytes = &r.run.Learners, &sent
	}
}

// Record ends the interval and writes its line. A run's last interval may be very short, so the
// last line has the rate since this process's first update.
func (r *Recorder) Record(last bool) (Line, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interval.describe(&r.line, r.run)
	since := r.recorded
	if last {
		since = r.afterStartup()
	}
	line := r.now(since)
	r.interval = interval{}
	r.recorded = mark{time: time.Now(), steps: line.Steps}
	if err := json.NewEncoder(r.lines).Encode(line); err != nil {
		return line, fmt.Errorf("record metrics: %w", err)
	}
	if err := r.episodes.Flush(); err != nil {
		return line, fmt.Errorf("record episodes: %w", err)
	}
	return line, nil
}

// History returns what a checkpoint keeps, once every episode until now is in its file.
func (r *Recorder) History() History {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.episodes.Flush() // the next Record reports a failure, which must not cost the run this save
	all := r.recent.history()
	h := History{
		Seconds: r.seconds(), Frames: r.frames(), Episodes: all.Episodes, Recent: all.Recent, RecentInfo: all.RecentInfo, ActorRestarts: r.line.ActorRestarts,
		FirstReturns: slices.Clone(r.firstReturns), Ratings: r.ladder.ratings(),
	}
	for i := range r.tasks {
		h.Tasks = append(h.Tasks, r.tasks[i].history())
	}
	return h
}

func (r *Recorder) seconds() float64 { return r.before.Seconds + r.clock().Sub(r.start.time).Seconds() }

// Stop keeps the time from now on out of the seconds and the rates.
func (r *Recorder) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = time.Now()
}

func (r *Recorder) clock() time.Time {
	if r.stopped.IsZero() {
		return time.Now()
	}
	return r.stopped
}

func (r *Recorder) frames() int64 { return r.before.Frames + (r.line.Steps-r.start.steps)*r.frameSkip }

// afterStartup returns the mark from which a rate leaves out the start of the envs, where it can.
func (r *Recorder) afterStartup() mark {
	if r.first.time.IsZero() || r.first.steps == r.line.Steps {
		return r.start
	}
	return r.first
}

func (r *Recorder) now(since mark) Line {
	l := r.line
	l.UnixTime = float64(time.Now().UnixMilli()) / 1e3
	l.Seconds = r.seconds()
	l.Frames = r.frames()
	l.Episodes = r.recent.total
	l.Info = r.recent.info()
	if r.recent.held > 0 {
		l.ReturnMean = mean(scoreOf(&r.recent, r.tasks).Mean, 1)
	}
	_, lengths := r.recent.sums()
	l.LengthMean = mean(lengths, float64(r.recent.held))
	l.StepsPerSecond = since.rateUntil(mark{time: r.clock(), steps: l.Steps})
	l.FramesPerSecond = l.StepsPerSecond * float64(r.frameSkip)
	var tasks []TaskLine
	for i := range r.tasks {
		tasks = append(tasks, r.tasks[i].line(r.run.PopArt))
	}
	l.Suite = NewSuite(r.run.Tasks, tasks)
	if r.run.Opponents > 0 {
		l.Rating = new(r.ladder.present)
	}
	return l
}
