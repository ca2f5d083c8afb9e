package python

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/shm"
)

// bootstrap runs a script that arrives on standard input, so that nothing is written to disk and
// a traceback still shows its lines.
const bootstrap = `import json, linecache, os, traceback, types
sys.excepthook = traceback.print_exception
def run(file, scope):
    name, source = file["Name"], file["Source"]
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    exec(compile(source, name, "exec"), scope)
*modules, script = json.loads(sys.stdin.buffer.readline())
for file in modules:
    module = types.ModuleType(os.path.basename(file["Name"])[:-3])
    run(file, vars(sys.modules.setdefault(module.__name__, module)))
run(script, globals())`

//go:embed impala_channel.py
var channelSource string

// Script is an embedded program that runs as a Worker.
type Script struct {
	Name, Source string
	// Modules can be imported by their files' names. Each may import impala_channel, and those before it.
	Modules []Module
	// Print, if not nil, gets each line that the worker prints.
	Print func(line string)
	// Keep is for a script that runs the user's code. See child.Options.
	Keep bool
	// Grace is how long the worker may take to end. 0 is a second.
	Grace time.Duration
	// StartTimeout is how long it may take to start.
	StartTimeout StartTimeout
}

// Module is an embedded file of Python, with a name that ends in ".py".
type Module struct{ Name, Source string }

// Start runs the script with a request, and decodes its handshake.
func (s Script) Start(ctx context.Context, python Interpreter, request, handshake any) (*Worker, error) {
	input, err := s.input(request)
	if err != nil {
		return nil, err
	}
	// The worker must inherit the memory now, although its size may depend on the handshake.
	shared, err := shm.NewSegment("impala-python", alignment)
	if err != nil {
		return nil, err
	}
	replies, workersEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, shared.Close())
	}
	cmd := python.command(bootstrap, s.Name)
	cmd.ExtraFiles = []*os.File{workersEnd, shared.File}
	// NumPy would otherwise start a thread, with its buffers, for every core of the machine.
	cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1")
	process, err := child.Start(cmd, child.Options{Input: input, Keep: s.Keep, Line: s.Print})
	_ = workersEnd.Close() // The worker has its own copy.
	if err != nil {
		return nil, errors.Join(err, replies.Close(), shared.Close())
	}

	w := &Worker{
		process:    process,
		started:    time.Now(),
		replies:    replies,
		timeout:    s.StartTimeout,
		shared:     shared,
		grace:      cmp.Or(s.Grace, time.Second),
		rawCalls:   newRawPipe(process),
		rawReplies: newRawPipe(replies),
	}
	if err := w.duringStartup(ctx, func() error { return w.readHandshake(handshake) }); err != nil {
		_ = w.Close()
		return nil, err
	}
	return w, nil
}

// input returns the first two lines of the worker's standard input: the files to run, and the request.
func (s Script) input(request any) ([]byte, error) {
	channel := Module{Name: "impala/internal/envkit/python/impala_channel.py", Source: channelSource}
	files := slices.Concat([]Module{channel}, s.Modules, []Module{{Name: s.Name, Source: s.Source}})
	var input bytes.Buffer
	encoder := json.NewEncoder(&input)
	err := errors.Join(encoder.Encode(files), encoder.Encode(request))
	return input.Bytes(), err
}
