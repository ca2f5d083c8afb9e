package runfolder

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/metrics/tfevents"
)

// eventsFile has a start's time in Unix seconds. TensorBoard reads such files in the order of their names.
const eventsFile = "events.out.tfevents.%010d.impala"

// beginEvents makes this start's event file, which goes on where the earlier ones are cut off. It comes before
// metrics.jsonl loses its lines past the step.
func (f *Folder) beginEvents(step int64) error {
	earlier, stamp, err := f.eventFiles()
	if err != nil {
		return err
	}
	from, err := cutEvents(earlier, step)
	if err != nil {
		return err
	}
	f.events, err = os.OpenFile(f.path(fmt.Sprintf(eventsFile, stamp)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	f.Events, err = tfevents.NewWriter(f.events, from)
	if err != nil {
		return err
	}
	missing, err := metricsHistory.extentOf(f.Metrics, from, step)
	if err != nil {
		return err
	}
	if err := sampleMetrics(f.Metrics, missing.start, missing.end, f.Events.Write); err != nil {
		return err
	}
	return sampleMetrics(f.Metrics, missing.end, missing.size, func(l metrics.Line) error { return f.Events.Withdraw(l, step+1) })
}

// eventFiles returns those of earlier starts in their order, and a time that sorts after theirs whatever the clock says.
func (f *Folder) eventFiles() (paths []string, stamp int64, err error) {
	entries, err := os.ReadDir(f.Dir)
	stamp = time.Now().Unix()
	for _, entry := range entries {
		var earlier int64
		if _, bad := fmt.Sscanf(entry.Name(), "events.out.tfevents.%d", &earlier); bad == nil && entry.Name() == fmt.Sprintf(eventsFile, earlier) {
			paths, stamp = append(paths, f.path(entry.Name())), max(stamp, earlier+1)
		}
	}
	return paths, stamp, err
}

// cutEvents ends some files before the last step that they have up to a limit, and returns that step. Even an empty
// one stays, since TensorBoard's Python loader never gets past a file that has gone.
func cutEvents(paths []string, limit int64) (from int64, err error) {
	var cutFile int
	var cutAt int64
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		whole := tfevents.EachStep(file, func(step, offset int64) bool {
			if from < step && step <= limit {
				from, cutFile, cutAt = step, i, offset
			}
			return step <= limit
		})
		if err := file.Close(); err != nil {
			return 0, err
		} else if !whole {
			break
		}
	}
	for _, path := range paths[cutFile:] {
		err, cutAt = errors.Join(err, os.Truncate(path, cutAt)), 0
	}
	return from, err
}
