package procgen

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/python"
)

func init() {
	envs.Register("procgen", func() envs.Config {
		return &config{Game: "coinrun", DistributionMode: hard, CenterAgent: true, UseBackgrounds: true}
	})
}

// config is the env block. The names and the defaults are Procgen's own.
type config struct {
	Game                string `hcl:"game" identity:"true"`
	DistributionMode    string `hcl:"distribution_mode" oneof:"easy,hard,extreme,memory,exploration"`
	NumLevels           int    `hcl:"num_levels" range:"[0,2147483647]"`
	StartLevel          int    `hcl:"start_level" range:"[0,2147483646]"`
	UseSequentialLevels bool   `hcl:"use_sequential_levels"`
	CenterAgent         bool   `hcl:"center_agent"`
	PaintVelInfo        bool   `hcl:"paint_vel_info"`
	UseBackgrounds      bool   `hcl:"use_backgrounds"`
	RestrictThemes      bool   `hcl:"restrict_themes"`
	UseMonochromeAssets bool   `hcl:"use_monochrome_assets"`
	UseGeneratedAssets  bool   `hcl:"use_generated_assets"`
}

// validate refuses what would make the library exit, and what it would silently ignore.
func (c *config) validate() error {
	refuse := func(attribute, format string, args ...any) error {
		return &envs.SettingError{Attribute: attribute, Problem: fmt.Sprintf(format, args...)}
	}
	g, known := games[c.Game]
	switch {
	case !known:
		return refuse("game", "there is no game %q; %s", c.Game, suggest.Hint(c.Game, slices.Sorted(maps.Keys(games))))
	case !slices.Contains(g.modes(), c.DistributionMode):
		return refuse("distribution_mode", "%s has no mode %q, only %s", c.Game, c.DistributionMode, strings.Join(g.modes(), ", "))
	case c.DistributionMode == exploration && (c.NumLevels != 0 || c.StartLevel != 0):
		return refuse("distribution_mode", "%q plays one fixed level, so env.num_levels and env.start_level must be 0", exploration)
	case c.NumLevels == 0 && c.StartLevel != 0:
		return refuse("start_level", "this has no effect while env.num_levels is 0, which means all levels; set that too, to at most %d", math.MaxInt32-c.StartLevel)
	case c.NumLevels > math.MaxInt32-c.StartLevel:
		return refuse("num_levels", "there are only %d levels from env.start_level on", math.MaxInt32-c.StartLevel)
	}
	return nil
}

func (c *config) Spec(ctx context.Context) (envs.Spec, error) {
	return c.SpecWithin(ctx, family.Forwarded[python.StartTimeout](ctx))
}

// SpecWithin implements family.TimedProber.
func (c *config) SpecWithin(ctx context.Context, timeout python.StartTimeout) (envs.Spec, error) {
	if err := c.validate(); err != nil {
		return envs.Spec{}, err
	}
	if err := loadLibrary(ctx, "", timeout); err != nil {
		return envs.Spec{}, err
	}
	shared := layout(1)
	return envs.Spec{
		Observation:   shared.Observation,
		Action:        shared.Action,
		Workers:       true,
		BaseBytes:     workerBytes + c.backgrounds().bytes,
		InstanceBytes: c.instanceBytes() + shared.InstanceBytes(),
		LibraryBytes:  libraryBytes,
		ProbeBytes:    probeBytes,
	}, nil
}

// instanceBytes returns what one game grows to.
func (c *config) instanceBytes() int {
	g := games[c.Game]
	switch {
	case c.UseGeneratedAssets:
		return max(g.bytes, generatedBytes)
	case c.DistributionMode == easy:
		return cmp.Or(g.easyBytes, g.bytes)
	default:
		return g.bytes
	}
}

// backgrounds returns the backgrounds that the game may draw.
func (c *config) backgrounds() backgroundSet {
	if !c.UseBackgrounds || c.UseGeneratedAssets {
		return backgroundSet{}
	}
	return games[c.Game].backgrounds
}

// options returns the library's options, but for the seed.
func (c *config) options(assets string) map[string]any {
	first, count := c.StartLevel, c.NumLevels
	if c.DistributionMode == exploration {
		first, count = games[c.Game].explorationLevel, 1
	}
	return map[string]any{
		"env_name":              c.Game,
		"distribution_mode":     modeNumbers[c.DistributionMode],
		"num_levels":            count,
		"start_level":           first,
		"use_sequential_levels": c.UseSequentialLevels,
		"center_agent":          c.CenterAgent,
		"paint_vel_info":        c.PaintVelInfo,
		"use_backgrounds":       c.UseBackgrounds,
		"restrict_themes":       c.RestrictThemes,
		"use_monochrome_assets": c.UseMonochromeAssets,
		"use_generated_assets":  c.UseGeneratedAssets,
		"num_actions":           actionCount,
		"num_threads":           0,
		"resource_root":         assets + "/",
	}
}
