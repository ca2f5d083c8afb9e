package export_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/impala/impala"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/export"
	"github.com/impala/impala/internal/nn/cpu"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/nn/popart"
	"github.com/impala/impala/internal/rollout/trajectory"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/internal/testkit"
)

func TestMain(m *testing.M) {
	envs.Register("noise", func() envs.Config { return &noise{} })
	envs.Register("taped", func() envs.Config { return &taped{} })
	envs.Register("latch", func() envs.Config { return &latch{} })
	testscript.Main(m, map[string]func(){"impala": impala.Main})
}

// architectures are settings for the env noise.
var architectures = map[string]string{
	"mlp":             "env.spaces=vector",
	"linear":          "env.spaces=vector model.hidden=[]",
	"dtypes":          "env.spaces=dtypes model.activation=elu model.lstm=6 env.frame_stack=2",
	"separate":        "env.spaces=continuous model.separate=true model.activation=tanh env.normalize=true env.frame_stack=3",
	"lstm":            "env.spaces=vector model.lstm=24 env.frame_skip=3",
	"lstm_continuous": "env.spaces=continuous model.lstm=20 model.separate=true model.init=orthogonal model.log_std=-0.5",
	"mixed":           "env.spaces=mixed model.lstm=9",
	"gru":             "env.spaces=masked model.gru=21 model.separate=true",
	"masks":           "env.spaces=masked model.lstm=16 model.joined=[12] env.normalize=true env.frame_stack=2",
	"nature":          "env.spaces=screen env.frame_stack=4",
	"nature_sizes":    "env.spaces=colour model.torso=nature model.channels=[5,18] model.kernels=[5,2] model.strides=[3,1] model.hidden=[] model.activation=tanh env.frame_stack=2",
	"resnet":          "env.spaces=colour model.torso=resnet",
	"resnet_lstm":     "env.spaces=colour model.torso=resnet model.channels=[6,20] model.hidden=[30,17] model.activation=elu model.lstm=33 env.frame_stack=2",
	"dict":            "env.spaces=cameras model.torso=nature model.channels=[8,8] model.kernels=[4,3] model.strides=[2,2] model.hidden=[24] env.normalize=true",
	"dict_resnet":     "env.spaces=cameras model.torso=resnet model.channels=[8] model.hidden=[24] model.joined=[20,10] model.separate=true model.lstm=12 model.activation=tanh",
	"norm_mlp":        "env.spaces=continuous model.norm=layer model.separate=true model.activation=tanh model.lstm=7",
	"norm_dict":       "env.spaces=cameras model.norm=layer model.torso=nature model.channels=[8,18] model.kernels=[4,3] model.strides=[2,2] model.hidden=[24] model.joined=[20]",
	"norm_resnet":     "env.spaces=colour model.norm=layer model.torso=resnet model.channels=[6,20] model.hidden=[30] model.activation=elu",
	"pool_resnet":     "env.spaces=colour model.pool=average model.torso=resnet model.channels=[6,20] model.hidden=[30]",
	"pool_dict":       "env.spaces=cameras model.pool=average model.torso=nature model.channels=[8,18] model.kernels=[4,3] model.strides=[2,2] model.hidden=[] model.gru=9",
	"embedding":       "env.spaces=word model.embedding=12 env.normalize=true",
	"embedding_dict":  "env.spaces=words model.embedding=5 model.kernels=[4] model.strides=[4] model.channels=[4] model.hidden=[24] model.joined=[20] model.separate=true env.normalize=true env.frame_stack=2",
	"options":         `env.spaces=colours model.torso=resnet model.channels=[4] model.hidden=[8] env.grey=true env.resize=[10,9] env.drop=["unseen"] env.frame_skip=2 env.time_limit=9`,
}

// oneUpdate moves every weight, and is the same in every run: no near tie of two actions comes and goes.
const oneUpdate = `
steps = 1
optimizer "adam" { learning_rate = 0.001 }
actors {
  count = 1
  envs  = 4
}
learner {
  unroll = 10
  batch  = 4
  device = "cpu"
}
`

// run is the folder of a case.
type run struct {
	t   *testing.T
	dir string
}

func (r run) path(name string) string { return filepath.Join(r.dir, name) }

func (r run) impala(args []string, settings ...string) {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "impala", args...)
	for _, s := range settings {
		cmd.Args = append(cmd.Args, "--set", s)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
}

// train leaves a run in dir, and its export in dir/policy.
func train(t *testing.T, dir, kind string, settings ...string) run {
	r := run{t: t, dir: dir}
	source := dir + ".hcl"
	testkit.Must(t, os.WriteFile(source, fmt.Appendf(nil, "env %q {}\n%s", kind, oneUpdate), 0o644))
	r.impala([]string{"train", "-c", source, "--out", dir}, settings...)
	r.impala([]string{"export", dir, "-o", r.path("policy"), "--episodes=0"})
	return r
}

func (r run) eval(episodes int, settings ...string) {
	r.impala([]string{"eval", r.dir, "--greedy", "--cpus=1", "--episodes", fmt.Sprint(episodes)}, append(settings, "actors.envs=1")...)
}

// load reads the checkpoint of a run with the env noise. Its value is normalised by a scale that is not the identity.
func (r run) load() (*network.Architecture, popart.Scale, func(device.Device) device.Buffer) {
	t := r.t
	paths, err := filepath.Glob(r.path("checkpoints/step-*"))
	testkit.Must(t, err)
	f, err := checkpoint.Open(paths[0])
	testkit.Must(t, err)
	t.Cleanup(func() { f.Close() })
	c, err := config.Load(config.Source{Text: []byte(f.Config)}, nil)
	testkit.Must(t, err)
	spec, err := c.Env.Around(c.Env.Settings).Spec(t.Context())
	testkit.Must(t, err)
	arch, err := network.NewArchitecture(spec, c.Model)
	testkit.Must(t, err)
	var state struct{ PopArt popart.Statistics }
	testkit.Must(t, json.Unmarshal([]byte(f.State), &state))
	if !state.PopArt.Known() {
		t.Fatal("the run has not normalised its returns")
	}
	return arch, state.PopArt.Scale(), func(dev device.Device) device.Buffer {
		params, converter := dev.Alloc("weights", arch.Len()), network.NewLayoutConverter(testkit.Arena(t), dev, arch)
		for prefix, tensors := range map[string][]network.Tensor{"model.": arch.Tensors(), "normalizer.": arch.Statistics()} {
			for _, tensor := range tensors {
				testkit.Must(t, converter.Import(tensor, params, f.Values(prefix+tensor.Name)))
			}
		}
		return params
	}
}

// writeForward writes forward.json: some random trajectories, and what our network makes of them.
func (r run) writeForward() {
	const steps, batch = 12, 3
	arch, scale, weights := r.load()
	layout, random := arch.Layout(steps-1), rng.New(1)
	pool := trajectory.RandomPool(random, layout, batch)
	for _, slot := range pool.Slots {
		for i, f := range arch.Spec.Observation {
			frames, _ := slot.Array(1 + i)
			fill(random, frames, f)
		}
	}
	window, dev := pool.Window(steps), cpu.New(testkit.Arena(r.t), layout, steps*batch, 1)
	defer dev.Close()
	net := network.New(dev, arch, steps*batch, weights(dev), device.Buffer{})
	net.Forward(window)

	arrays := map[string]*tensor{}
	add := func(name string, dtype envs.DType, data []byte, shape ...int) {
		arrays[name] = cmp.Or(arrays[name], &tensor{DType: dtype.String(), Shape: slices.Concat([]int{-1, batch}, shape)})
		arrays[name].Data = append(arrays[name].Data, data...)
	}
	for i := range window.Len() {
		slot, t := window.At(i)
		for j, f := range layout.Fields {
			if j < layout.EnvFields {
				f.Name = "obs." + f.Name
			}
			if f.Frames() > 1 {
				f.Shape = slices.Concat([]int{f.Frames()}, f.Shape)
			}
			for k := range f.Frames() {
				add(f.Name, f.DType, slot.Stacked(j, t, k), f.Shape...)
			}
		}
		if t == 0 && layout.State > 0 {
			add("state", envs.Float32, arena.View[byte](slot.State()), layout.State)
		}
		policy := dev.Policy(&net.Heads, i).Policy
		add("first", envs.Uint8, []byte{byte(slot.Flags()[t] & trajectory.First)})
		add("policy", envs.Float32, arena.View[byte](policy), len(policy))
		value := scale.Unnormalize(float64(dev.Floats(net.Heads.Value.Values)[i*net.Heads.Value.Pitch]))
		add("value", envs.Float32, arena.View[byte]([]float32{float32(value)}))
	}
	text, err := json.Marshal(arrays)
	testkit.Must(r.t, err)
	testkit.Must(r.t, os.WriteFile(r.path("forward.json"), text, 0o644))
}

// check runs a script of Python's unittest on the runs in a folder.
func check(t *testing.T, python, script, dir string) {
	cmd := exec.CommandContext(t.Context(), python, "-B", filepath.Join("testdata", script))
	cmd.Env = append(os.Environ(), "RUNS="+dir)
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryArchitectureMatchesONNXRuntimeAndPyTorch(t *testing.T) {
	python, dir := testkit.Python(t), t.TempDir()
	for name, settings := range architectures {
		r := train(t, filepath.Join(dir, name), "noise", strings.Fields(settings)...)
		r.writeForward()
		r.eval(6, "env.tape="+r.path("tape.jsonl"))
	}
	t.Run("in ONNX Runtime", func(t *testing.T) {
		t.Parallel()
		check(t, python, "check_exports.py", dir)
	})
	t.Run("in PyTorch", func(t *testing.T) {
		t.Parallel()
		check(t, testkit.Torch(t), "check_pytorch.py", dir)
	})
}

func TestAnExportTakesTheRawObservationsOfPythonEnvs(t *testing.T) {
	t.Parallel()
	python, dir := testkit.Python(t), t.TempDir()
	path, err := filepath.Abs("testdata")
	testkit.Must(t, err)
	for name, settings := range map[string]string{
		"Camera": `env.grey=true env.resize=[20,26] env.frame_stack=3 env.drop=["debug"] env.normalize=true model.torso=resnet model.channels=[4] model.lstm=16`,
		"Arm":    "env.frame_skip=2 model.lstm=8",
	} {
		r := train(t, filepath.Join(dir, name), "gymnasium", append(strings.Fields(settings), "env.python="+python, "env.path="+path, "env.factory=taped_envs:"+name)...)
		r.eval(4, "env.kwargs.tape="+r.path("tape.pickle"))
	}

	// With no no-ops a game follows from its actions, so Python can play it again. A larger update
	// would leave the policy one action for all screens.
	r := train(t, filepath.Join(dir, "atari"), "atari", "env.python="+python, "env.game=space_invaders", "env.noop_max=0", "env.max_frames=400", "env.resize=[60,50]", "model.lstm=32", "optimizer.learning_rate=1e-6")
	r.eval(1, "env=taped", "env.config="+r.path("config.hcl"), "env.tape="+r.path("tape.jsonl"), "env.frame_skip=1", "env.frame_stack=1", "env.resize=[]")
	check(t, python, "check_envs.py", dir)
}

func TestWeightsComeBackFromPyTorch(t *testing.T) {
	t.Parallel()
	torch, dir := testkit.Torch(t), t.TempDir()
	train(t, filepath.Join(dir, "source"), "noise", "env.spaces=continuous", "env.normalize=true", "model.activation=tanh", "model.separate=true", "model.lstm=6")
	check(t, torch, "check_init_from.py", dir)
}

// foreign is a layer that is not built in.
type foreign struct{ network.Layer }

func TestAModelThatIsNotBuiltInIsRefused(t *testing.T) {
	arch, err := network.NewArchitecture(testkit.FlatSpec(3, 2), network.Settings{})
	testkit.Must(t, err)
	arch.Layers[1] = foreign{}
	if _, err := export.Model(arch, nil); err == nil || !strings.Contains(err.Error(), "only a built-in model") {
		t.Errorf("the error is %v", err)
	}
}
