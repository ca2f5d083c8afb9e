// Package atari is the Arcade Learning Environment (Bellemare et al. 2013), with the
// preprocessing of Mnih et al. (2015).
//
// The emulator is ale-py's, in a Python worker beside each actor. ALE is under the GPL, and is
// never linked into this program.
package atari

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/python"
)

func init() {
	envs.Register("atari", func() envs.Config {
		return &config{Game: "pong", LifeLoss: true, FireOnReset: true, NoopMax: 30, FrameSkip: 4, FrameStack: 4, MaxFrames: 108_000}
	})
}

//go:embed worker.py
var workerSource string

//go:embed requirements.txt
var pinsText string

var (
	script = python.Script{Name: "impala/envs/atari/worker.py", Source: workerSource}

	requirements = python.Register(python.Requirements{
		Name: "atari", Package: "ale-py", Module: "ale_py", MinVersion: "0.10", MinPython: 9,
		Pins: strings.Split(strings.TrimSpace(pinsText), "\n"), MaxPython: map[string]int{"darwin-amd64": 13},
	})
)

// These are estimates for the plan, from the PSS of workers on Linux with the pinned packages.
const (
	workerBytes   = 19 << 20
	libraryBytes  = 24 << 20
	emulatorBytes = 768 << 10
)

// config is the env block. The worker gets it as JSON.
type config struct {
	Game           string   `hcl:"game" identity:"true" json:"game"`
	StickyActions  *float64 `hcl:"sticky_actions" json:"sticky_actions" range:"[0,1]"` // nil: what Game says
	FullActionSet  bool     `hcl:"full_action_set" json:"full_action_set"`
	LifeLoss       bool     `hcl:"life_loss" json:"life_loss"`
	FireOnReset    bool     `hcl:"fire_on_reset" json:"fire_on_reset"`
	FireOnLifeLoss bool     `hcl:"fire_on_life_loss" json:"fire_on_life_loss" feature:"env.fire_on_life_loss"`
	NoopMax        int      `hcl:"noop_max" json:"noop_max" range:"[0,1000]"`
	FrameSkip      int      `hcl:"frame_skip" json:"frame_skip" range:"[1,100]"`
	FrameStack     int      `hcl:"frame_stack" json:"-" range:"[1,255]"`
	MaxFrames      int      `hcl:"max_frames" json:"max_frames" range:"[1,2e9]"`
	Python         string   `hcl:"python" none:"true" json:"-" relative:"file" incidental:"true"`
}

type request struct {
	Settings *config  `json:"settings"`
	Seeds    []uint64 `json:"seeds"`
	Record   bool     `json:"record"`
}

// gameInfo is the handshake of a worker with no seeds: the facts of the game or, if there is no such
// game, the names of those that there are.
type gameInfo struct {
	Actions, Height, Width int
	Games                  []string
}

// check bounds what sizes follow from. The console has 18 actions, and screens of about 210 x 160.
func (g gameInfo) check() error {
	const maxActions, maxSide = 18, 1024
	if min(g.Actions, g.Height, g.Width) < 1 || g.Actions > maxActions || max(g.Height, g.Width) > maxSide {
		return fmt.Errorf("%s reports %d actions and a screen of %d x %d, which no Atari game has; install it again", requirements.Package, g.Actions, g.Height, g.Width)
	}
	return nil
}

func (c *config) Install(ctx context.Context, wheels string) error {
	interpreter, err := requirements.Find(ctx, c.Python, wheels)
	if err == nil {
		hclog.FromContext(ctx).Info("found "+requirements.Package, "python", interpreter.Path)
	}
	return err
}

// probe learns the facts of the game. It leaves ALE's own name in c, and what an id says in the settings
// that it stands for, so that the config which a run saves spells them out.
func (c *config) probe(ctx context.Context, timeout python.StartTimeout) (interpreter python.Interpreter, g gameInfo, err error) {
	named, err := parseID(c.Game)
	if err != nil {
		return interpreter, g, err
	}
	interpreter, err = requirements.Find(ctx, c.Python, "")
	if err != nil {
		return interpreter, g, err
	}
	c.applyID(named, hclog.FromContext(ctx))
	g, err = c.queryGame(ctx, interpreter, timeout)
	if spelled, found := named.findIn(g.Games); err == nil && found {
		c.Game = spelled
		g, err = c.queryGame(ctx, interpreter, timeout)
	}
	if err != nil {
		return interpreter, g, err
	}
	if g.Actions == 0 {
		return interpreter, g, &envs.SettingError{Attribute: "game", Problem: fmt.Sprintf("there is no one-player game %q; %s", named.game, suggest.Hint(named.game, g.Games))}
	}
	return interpreter, g, g.check()
}

// applyID lets a setting that is given win over the id, as an argument of gymnasium.make does.
func (c *config) applyID(named gameID, log hclog.Logger) {
	if c.StickyActions == nil {
		c.StickyActions = &named.sticky
	} else if named.registered && *c.StickyActions != named.sticky {
		log.Warn("env.sticky_actions replaces the id's own", "id", c.Game, "its_own", named.sticky)
	}
	if named.registered {
		log.Info("reading env.game as a Gymnasium id", "id", c.Game, "sticky_actions", *c.StickyActions, "frame_skip", c.FrameSkip)
	}
	// Several envs open side by side, so this must write only the first time.
	if game := strings.ToLower(named.game); game != c.Game {
		c.Game = game
	}
}

// queryGame starts a short-lived worker for its handshake.
func (c *config) queryGame(ctx context.Context, interpreter python.Interpreter, timeout python.StartTimeout) (g gameInfo, err error) {
	timed := script
	timed.StartTimeout = timeout
	worker, err := timed.Start(ctx, interpreter, request{Settings: c}, &g)
	if err != nil {
		return g, err
	}
	return g, worker.Close()
}

func (c *config) Spec(ctx context.Context) (envs.Spec, error) {
	return c.SpecWithin(ctx, family.Forwarded[python.StartTimeout](ctx))
}

// SpecWithin implements family.TimedProber.
func (c *config) SpecWithin(ctx context.Context, timeout python.StartTimeout) (envs.Spec, error) {
	interpreter, g, err := c.probe(ctx, timeout)
	if err != nil {
		return envs.Spec{}, err
	}
	hclog.FromContext(ctx).Info("Atari runs in Python", "python", interpreter.Path, "game", c.Game)
	return envs.Spec{
		Observation:   []envs.Field{{Name: "screen", DType: envs.Uint8, Shape: []int{side, side}, Stack: c.FrameStack}},
		Action:        envs.Discrete(g.Actions),
		FrameSkip:     c.FrameSkip,
		RewardClip:    1,
		Workers:       true,
		BaseBytes:     workerBytes,
		InstanceBytes: emulatorBytes + g.Height*g.Width,
		LibraryBytes:  libraryBytes,
		ProbeBytes:    workerBytes + emulatorBytes + libraryBytes,
	}, nil
}
