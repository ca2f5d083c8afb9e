//go:build !gpu

package driver

// Survey returns the driver's CUDA version and the GPUs that this process may use.
func Survey() (Version, []GPU, error) { return Version{}, nil, ErrNotBuilt }

// Open returns a context on one of the GPUs of Survey.
func Open(GPU) (Context, error) { return nil, ErrNotBuilt }

// LoadNCCL opens NCCL's library, once in a process.
func LoadNCCL() error { return ErrNotBuilt }
