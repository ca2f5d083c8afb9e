package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/impala/impala/internal/metrics"
)

var evaluationsHistory = history{name: evaluationsFile, stepOf: stepOfLine}

// RewindEvaluations sets aside those that are past a step, and visits the others.
func (f *Folder) RewindEvaluations(step int64, visit func(metrics.Evaluation)) (err error) {
	if !exists(f.path(evaluationsFile)) {
		return nil
	}
	file, err := f.openHistory(evaluationsHistory)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := f.rewind(evaluationsHistory, file, step); err != nil {
		return err
	}
	return eachLine(io.NewSectionReader(file, 0, 1<<62), func(line []byte, _, _ int64) {
		var e metrics.Evaluation
		if json.Unmarshal(line, &e) == nil {
			visit(e)
		}
	})
}

// AppendEvaluation adds a line to evaluations.jsonl. Its first member must be its steps.
func (f *Folder) AppendEvaluation(line any) error {
	file, err := f.openHistory(evaluationsHistory)
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(line), file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("record an evaluation: %w", err)
	}
	return nil
}
