package gymnasium

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/envkit/spaces"
)

//go:embed impala_*.py
var sources embed.FS

var script = newScript()

func newScript() python.Script {
	read := func(name string) python.Module {
		file := "impala_" + name + ".py"
		source, _ := sources.ReadFile(file) // no worker would start if one were missing
		return python.Module{Name: "impala/envs/gymnasium/" + file, Source: string(source)}
	}
	worker := read("worker")
	s := python.Script{Name: worker.Name, Source: worker.Source, Keep: true, Modules: slices.Clone(spaces.Modules)}
	// Each comes after those that it imports.
	for _, name := range []string{"readings", "api", "make", "describe", "index", "measure", "evaluate", "group", "metrics", "single", "vector", "agents", "game", "wrappers", "open"} {
		s.Modules = append(s.Modules, read(name))
	}
	return s
}

type request struct {
	Settings settings `json:"settings"`
	Folders  []string `json:"folders"`
	Seeds    []uint64 `json:"seeds"`
	// Registrar is the module to import for an id that is not registered yet, if one is known.
	Registrar string `json:"registrar"`

	Probe         bool `json:"probe"`
	OwnGenerators bool `json:"own_generators"`
	Record        bool `json:"record"`
}

// handshake is a worker's first message: an error in the settings, or else the rest.
type handshake struct {
	SettingError *struct {
		Attribute, Problem string
		Typed              string // which may be a typo for one of the choices
		Choices            []string
		Missing            bool // the Python lacks a package that a private one has
	} `json:"setting_error"`
	Spaces   spaces.Description
	Agents   []string // of a game
	Readings []string // that suit the env, whether they are allowed or not
	Envs     int      // that it will close; a vector env is one
	Notes    []string
	Warnings []string
	Folders  []string // in which modules were found
	// Memory is the worker's own account of its process, in bytes, in which imports count as the worker's.
	Memory struct{ Worker, Instance int }
	Video  videoFormat
}

// launcher starts workers in the Python that suits a config.
type launcher struct {
	*config
	request request
	suite   suite
	wheels  string
	timeout python.StartTimeout
}

func (c *config) launcher(wheels string) (l launcher, err error) {
	l = launcher{config: c, wheels: wheels, request: request{Folders: []string{}}}
	l.request.Settings, err = c.settings()
	if err != nil {
		return l, err
	}
	l.suite = suiteOf(l.request.Settings)
	if l.suite.external {
		l.request.Registrar = l.suite.registrar(l.request.Settings)
	}
	if len(l.request.Settings.modules()) > 0 {
		l.request.Folders, err = c.folders()
	}
	return l, err
}

// start starts a worker in the user's Python if the config needs that one, or if it is the active one and has
// the env. Otherwise the worker starts in the suite's private environment.
func (l launcher) start(ctx context.Context, seeds []uint64, output func(string)) (*worker, error) {
	if l.needsUsersPython(ctx) {
		interpreter, err := python.UserInterpreter(l.Python)
		if err != nil {
			return nil, err
		}
		return l.startIn(ctx, interpreter, seeds, output)
	}
	if !l.suite.external {
		// Only making one of Gymnasium's own envs shows whether its packages are there.
		if active, found := basicSuite.Active(ctx); found {
			w, err := l.startIn(ctx, active, seeds, output)
			if _, missing := errors.AsType[*missingPackageError](err); !missing {
				return w, err
			}
		}
	}
	private, err := l.suite.Private(ctx, l.wheels)
	if err != nil {
		return nil, err
	}
	return l.startIn(ctx, private, seeds, output)
}

// needsUsersPython reports whether the config names a Python or a module of the user's. A copy of an external
// suite that the user has counts as theirs, whatever its version, since it may have been changed.
func (l launcher) needsUsersPython(ctx context.Context) bool {
	modules := l.request.Settings.modules()
	if l.Python != "" || slices.ContainsFunc(modules, func(module string) bool { return !l.suite.provides(module) }) {
		return true
	}
	if !l.suite.external {
		return false
	}
	active, err := python.UserInterpreter("")
	return err == nil && active.HasAnyModule(ctx, append(modules, l.suite.Module), l.request.Folders)
}

// missingPackageError is an error that another Python may not have.
type missingPackageError struct{ error }

func (e *missingPackageError) Unwrap() error { return e.error }

func (l launcher) startIn(ctx context.Context, interpreter python.Interpreter, seeds []uint64, output func(string)) (_ *worker, err error) {
	request := l.request
	if interpreter.IsPrivate() { // None of the user's modules runs there.
		request.Folders = []string{}
	}
	for _, seed := range seeds {
		request.Seeds = append(request.Seeds, seed&math.MaxInt32) // Many simulators take no larger seed.
	}
	printing := script
	printing.Print = output
	printing.Grace = cmp.Or(l.around.CloseTimeout, family.DefaultCloseTimeout)
	printing.StartTimeout = l.timeout
	w := &worker{python: interpreter}
	w.process, err = printing.Start(ctx, interpreter, request, &w.handshake)
	if err != nil {
		if strings.Contains(err.Error(), "\nModuleNotFoundError") {
			err = fmt.Errorf("%w\nInstall it in that Python, or name another with env.python", err)
		}
		return nil, fmt.Errorf("%s, in %s: %w", l.name(), interpreter.Path, err)
	}
	refusal := w.SettingError
	if refusal == nil {
		return w, nil
	}
	err = settingError(refusal.Attribute, "%s", refusal.Problem+hint(refusal.Typed, refusal.Choices))
	if refusal.Missing {
		err = &missingPackageError{error: err}
	}
	return nil, errors.Join(err, w.process.Close())
}

// hint proposes the nearest name, whatever its case. There are too many to list.
func hint(typed string, names []string) string {
	var lowered []string
	for _, name := range names {
		lowered = append(lowered, strings.ToLower(name))
	}
	if nearest, found := suggest.Nearest(typed, lowered); found {
		return fmt.Sprintf("; did you mean %q?", names[slices.Index(lowered, nearest)])
	}
	return ""
}
