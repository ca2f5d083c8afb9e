package gymnasium

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/impala/impala/internal/envkit/python"
)

var (
	//go:embed requirements.txt
	pinsText string
	//go:embed requirements-mujoco.txt
	mujocoPinsText string
	//go:embed requirements-minigrid.txt
	minigridPinsText string
	//go:embed requirements-pettingzoo.txt
	pettingZooPinsText string
)

// suite is a set of envs that can be installed. Each has a private environment of its own, so a run installs
// only what it needs.
type suite struct {
	python.Requirements
	// stems are what its ids have before their first hyphen.
	stems []string
	// external says that its envs are not Gymnasium's own. Importing its Module registers them.
	external bool
	// companion is the module of a second package, which registers the ids that start with companionIDs.
	companion, companionIDs string
}

var (
	// basicSuite is Gymnasium's own envs, except for those of another suite.
	basicSuite = suite{Requirements: python.Register(python.Requirements{
		Name: "gymnasium", Package: "gymnasium", Module: "gymnasium", MinVersion: "1.0", MinPython: 9, Pins: lines(pinsText),
	})}

	// gameSuite is the envs of PettingZoo that need no compiler, and MPE, which used to be among them.
	gameSuite = suite{
		Requirements: python.Requirements{
			Name: "pettingzoo", Package: "pettingzoo", Module: "pettingzoo", MinVersion: "1.24", MinPython: 11, Pins: lines(pinsText + pettingZooPinsText),
		},
		external:  true,
		companion: "mpe2", companionIDs: "mpe/",
	}

	suites = []suite{
		{
			Requirements: python.Requirements{
				Name: "mujoco", Package: "mujoco", Module: "mujoco", MinVersion: "3", MinPython: 9, Pins: lines(pinsText + mujocoPinsText),
			},
			stems: []string{
				"Ant", "HalfCheetah", "Hopper", "Humanoid", "HumanoidStandup", "InvertedDoublePendulum", "InvertedPendulum",
				"Pusher", "Reacher", "Swimmer", "Walker2d",
			},
		},
		{
			// The last release for Python 3.9 needs pygame, which overwrites pygame-ce.
			Requirements: python.Requirements{
				Name: "minigrid", Package: "minigrid", Module: "minigrid", MinVersion: "3", MinPython: 10, Pins: lines(pinsText + minigridPinsText),
			},
			stems:    []string{"MiniGrid", "BabyAI"},
			external: true,
		},
	}
)

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

// suiteOf returns the suite that has the id or, failing that, a module that the settings name.
func suiteOf(s settings) suite {
	if s.IsGame {
		return gameSuite
	}
	id := s.ID[strings.LastIndex(s.ID, ":")+1:]
	stem, _, _ := strings.Cut(id, "-")
	for _, candidate := range suites {
		if slices.Contains(candidate.stems, stem) {
			return candidate
		}
	}
	for _, candidate := range suites {
		if slices.ContainsFunc(s.modules(), candidate.provides) {
			return candidate
		}
	}
	return basicSuite
}

// provides reports whether a module is of an external suite's package.
func (s suite) provides(module string) bool {
	return s.external && (isWithin(module, s.Module) || isWithin(module, s.companion))
}

// registrar returns the module that registers an external suite's id.
func (s suite) registrar(of settings) string {
	if s.companion != "" && strings.HasPrefix(of.ID, s.companionIDs) {
		return s.companion
	}
	return s.Module
}

// isWithin reports whether a module is a package, or a part of it.
func isWithin(module, pkg string) bool { return strings.HasPrefix(module+".", pkg+".") }
