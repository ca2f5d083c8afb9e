package eval

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/run"
	"github.com/impala/impala/internal/run/saved"
)

// Random is the opponent that takes any action that is allowed, each as likely as another.
const Random = "random"

// seatOpponent has the player take each seat in turn, and an opponent all others. Another run may have any model.
func (p *player) seatOpponent(ctx context.Context, a *arena.Arena, spec *run.Spec, opponent string) error {
	switch {
	case opponent == "":
		return nil
	case spec.Env.Agents() < 2:
		return spec.Config.Problem("env", "it has one agent, so there is no seat for an opponent; leave out --opponent")
	}
	p.seats = spec.Env.Agents()
	if opponent == Random {
		return nil
	}
	f, err := saved.Choice{Path: opponent}.Open(hclog.FromContext(ctx))
	if err != nil {
		return fmt.Errorf("--opponent must be %q or a run: %w", Random, err)
	}
	defer f.Close()
	if f.Spaces != spec.Env.Spaces() {
		return spec.Config.Problem("env", fmt.Sprintf("its spaces are %s, but the --opponent %s was trained on %s", spec.Env.Spaces(), f.Path, f.Spaces))
	}
	trained, err := saved.ConfigOf(f)
	if err != nil {
		return err
	}
	arch, err := network.NewArchitecture(spec.Env.Spec, trained.Model)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	p.policy.Rival = arch
	if layout := arch.Layout(p.policy.Layout.T); layout.State > p.policy.Layout.State { // Each reads as much of a state as it has.
		p.policy.Layout = layout.With(p.policy.Layout.Extras)
	}
	p.opponent, err = loadWeights(a, arch, func(converter *network.LayoutConverter, params device.Buffer) error {
		return saved.Load(f, converter, saved.Model(arch, params))
	})
	return err
}
