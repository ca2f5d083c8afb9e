package driver

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
)

// drivenVariable tells a process that a driver has started it, and has put an Assignment on its standard input.
const drivenVariable = "IMPALA_DRIVEN"

// Assignment is the part of a Job that is not on its command line.
type Assignment struct {
	// Source is the config that was checked, even if its file has since been edited, or was a pipe.
	Source config.Source
	Spent  time.Duration
}

func (a Assignment) encode() ([]byte, error) {
	var text bytes.Buffer
	err := gob.NewEncoder(&text).Encode(a)
	return text.Bytes(), err
}

// Shorten returns a spec whose duration is what is left of it. The config that the run records keeps the whole.
func (a *Assignment) Shorten(spec *run.Spec) *run.Spec {
	if a == nil || a.Spent == 0 {
		return spec
	}
	shortened, c := *spec, *spec.Config
	c.Duration = max(c.Duration-a.Spent, time.Millisecond)
	shortened.Config = &c
	return &shortened
}

// OwnAssignment returns what a driver has given this process, or nil if none has started it. From then on the
// process ends when its driver does.
var OwnAssignment = sync.OnceValues(func() (*Assignment, error) {
	if os.Getenv(drivenVariable) == "" {
		return nil, nil
	}
	_ = os.Unsetenv(drivenVariable) // It fails only for a bad name.
	host.NameProcess(filepath.Base(os.Args[0]))
	var a Assignment
	if err := gob.NewDecoder(os.Stdin).Decode(&a); err != nil {
		return nil, fmt.Errorf("%s is set, but standard input has no config: %w", drivenVariable, err)
	}
	go func() { // lives as long as the process
		child.AwaitParent(os.Stdin)
		os.Exit(child.KilledStatus)
	}()
	return &a, nil
})
