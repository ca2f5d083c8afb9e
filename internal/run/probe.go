package run

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/envkit/family"
	"github.com/impala/impala/internal/envkit/python"
	"github.com/impala/impala/internal/proc/supervise"
)

// Probe finds out what Resolve must be told, and resolves: it asks the env for its spaces and, for
// learner.device = "auto", this machine for a GPU.
func Probe(ctx context.Context, c *config.Config, h Host) (*Spec, error) {
	spec, err := ProbeEnv(ctx, c, h)
	// A GPU's driver takes time and memory, so it is loaded only for a run that is valid and can use it.
	if err != nil || c.Learner.Device != config.Auto || spec.Policy.Architecture.Custom != nil || h.IsNode && c.Actors.Inference == config.Local {
		return spec, err
	}
	h.GPU, err = findFirstGPU(c, h, hclog.FromContext(ctx))
	if err != nil {
		return nil, err
	}
	return spec.Variant(c, h)
}

// ProbeEnv is Probe for those who build no learner. It looks for no GPU.
func ProbeEnv(ctx context.Context, c *config.Config, h Host) (*Spec, error) {
	timeout := supervise.MaxStartTimeouts * c.Actors.Timeout // no watchdog sees this first start of the env
	hung := fmt.Errorf("it has not started within %v (%d times actors.timeout)", timeout, supervise.MaxStartTimeouts)
	var probed []Task
	for _, task := range c.Env.Tasks() {
		found, err := probeTask(ctx, task.Settings, python.StartTimeout{Duration: timeout, Cause: hung})
		if err != nil {
			return nil, EnvError(c, InTask(task, err))
		}
		probed = append(probed, found)
	}
	if err := c.Env.SettleTasks(); err != nil {
		return nil, err
	}
	spec, err := Resolve(c, probed, h)
	if err != nil {
		return nil, err
	}
	warnOfRawImages(ctx, spec)
	if !c.Evaluation.IsOn() || h.Rank > 0 {
		return spec, nil
	}
	if spec.Evaluation, err = probeEvaluation(ctx, spec); err != nil {
		return nil, err
	}
	return spec.Variant(c, h) // so that its text has what that probe has settled
}

func probeTask(ctx context.Context, settings envs.Config, timeout python.StartTimeout) (t Task, err error) {
	t.Raw, err = family.Spec(ctx, settings, timeout)
	if game, ok := settings.(family.Multiagent); ok {
		t.Agents = game.Agents()
	}
	if referenced, ok := settings.(family.Referenced); ok {
		t.Reference = referenced.Reference()
	}
	return t, err
}

// leftToTheLearner reports what some task's family has left it to the learner to normalise.
func leftToTheLearner(env config.Env) (observations, rewards bool) {
	for _, task := range env.Tasks() {
		if normalizer, ok := task.Settings.(family.Normalizer); ok {
			o, r := normalizer.Normalizes()
			observations, rewards = observations || o, rewards || r
		}
	}
	return observations, rewards
}

// warnOfRawImages warns where env.normalize has taken the place of a wrapper, and does not do all that it did.
func warnOfRawImages(ctx context.Context, spec *Spec) {
	isReplaced, _ := leftToTheLearner(spec.Config.Env)
	for i, f := range spec.Env.Spec.Observation {
		if isReplaced && spec.Policy.Architecture.IsImage(i) && f.DType != envs.Uint8 {
			hclog.FromContext(ctx).Warn("env.normalize does not apply to an image, which is at most divided by its bound", "field", f.Name,
				"remedy", `scale it with a wrapper of your own, or set model.torso = "mlp"`)
		}
	}
}

// Setup installs what the config's env needs, from a folder of wheels if one is named, and tries the env.
func Setup(ctx context.Context, c *config.Config, wheels string) error {
	for _, task := range c.Env.Tasks() {
		if installer, ok := task.Settings.(envs.Installer); ok {
			if err := installer.Install(ctx, wheels); err != nil {
				return EnvError(c, InTask(task, err))
			}
		}
	}
	_, err := ProbeEnv(ctx, c, LocalHost())
	return err
}
