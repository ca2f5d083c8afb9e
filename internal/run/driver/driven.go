package driver

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
)

// drivenVariable tells a process that a driver has started it, and has put its config on its standard input. So every run
// has the config that was checked, even if the file has since been edited, or was a pipe.
const drivenVariable = "IMPALA_DRIVEN"

func encodeSource(source config.Source) ([]byte, error) {
	var text bytes.Buffer
	err := gob.NewEncoder(&text).Encode(source)
	return text.Bytes(), err
}

// OwnSource returns the config that a driver has given this process, or nil if none has started it. From then on the
// process ends when its driver does.
var OwnSource = sync.OnceValues(func() (*config.Source, error) {
	if os.Getenv(drivenVariable) == "" {
		return nil, nil
	}
	_ = os.Unsetenv(drivenVariable) // It fails only for a bad name.
	host.NameProcess(filepath.Base(os.Args[0]))
	var source config.Source
	if err := gob.NewDecoder(os.Stdin).Decode(&source); err != nil {
		return nil, fmt.Errorf("%s is set, but standard input has no config: %w", drivenVariable, err)
	}
	go func() { // lives as long as the process
		child.AwaitParent(os.Stdin)
		os.Exit(child.KilledStatus)
	}()
	return &source, nil
})
