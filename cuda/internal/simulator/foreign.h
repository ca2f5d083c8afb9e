// What the stand-in for NCCL needs of the simulated driver, beyond the driver's own functions.
#pragma once

#include <cuda.h>

extern "C" {

// Queues an operation that reads and writes device memory, with all the checks of a copy. If it returns false, the
// stream is stuck until simResume.
__attribute__((visibility("default"))) CUresult simQueue(CUstream stream, CUdeviceptr at, size_t bytes,
                                                         bool (*operation)(void* memory, void* argument), void* argument);
__attribute__((visibility("default"))) CUresult simResume();
}
