package run

import (
	"errors"
	"fmt"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/cuda"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/selfcheck/trial"
)

// findFirstGPU returns the GPU for learner.device = "auto", or a zero one if the learner must take the CPU.
func findFirstGPU(c *config.Config, h Host, log hclog.Logger) (cuda.GPU, error) {
	who := "the learner"
	if h.IsNode {
		who = "inference"
	}
	gpu, err := cuda.Find(0)
	listed := err == nil
	if listed {
		if err := checkPrecision(c, gpu); err != nil {
			return cuda.GPU{}, err
		}
		err = retain(c, gpu)
	}
	switch {
	case err == nil:
		log.Info(who+" takes the first GPU", "device", gpu)
		return gpu, nil
	case errors.Is(err, cuda.ErrWrongBuild) || listed || c.Learner.Precision != config.Float32:
		log.Warn(who+" takes the CPU, in float32", "because", err)
	default:
		log.Info(who+" takes the CPU", "because", err)
	}
	return cuda.GPU{}, nil
}

// CheckGPU finds the GPU that a complete config names, and compares small updates on it with the CPU's. For a
// learner on the CPU it returns a zero GPU.
func CheckGPU(c *config.Config, log hclog.Logger) (cuda.GPU, error) {
	index, named := c.Learner.GPU()
	if !named {
		return cuda.GPU{}, nil
	}
	gpu, err := cuda.Find(index)
	if err != nil {
		return gpu, c.Problem("learner.device", err.Error())
	}
	if err := checkPrecision(c, gpu); err != nil {
		return gpu, err
	}
	if err := retain(c, gpu); err != nil {
		return gpu, err
	}
	return gpu, checkKernels(gpu, cuda.Precision(c.Learner.Precision), log)
}

func checkPrecision(c *config.Config, gpu cuda.GPU) error {
	if err := gpu.Supports(cuda.Precision(c.Learner.Precision)); err != nil {
		return c.Problem("learner.precision", err.Error())
	}
	return nil
}

// retain makes the process's one CUDA context, which lasts until the process ends. It fails for a GPU
// that the driver lists but cannot use, such as one in exclusive mode that another process holds.
func retain(c *config.Config, gpu cuda.GPU) error {
	_, err := gpu.Retain(cuda.Precision(c.Learner.Precision))
	return err
}

func checkKernels(gpu cuda.GPU, precision cuda.Precision, log hclog.Logger) error {
	suite, err := trial.NewSuite(func(c trial.Case) (trial.Result, error) { return c.Run(trial.CPU(1), 1) })
	if err != nil {
		return err
	}
	worst, err := suite.Check(trial.CUDAWithEveryTile(gpu, precision), precision)
	if errors.Is(err, trial.ErrWrong) {
		return fmt.Errorf("the kernels on %v disagree with the CPU, so nothing was trained: %w; "+
			"try another GPU or driver, or learner.device = \"cpu\", and report what `impala doctor` prints", gpu, err)
	}
	if err != nil {
		return fmt.Errorf("check the kernels: %w", err)
	}
	log.Info("the kernels agree with the CPU", "device", gpu, "precision", precision, "error", fmt.Sprintf("%.1g", worst))
	return nil
}
