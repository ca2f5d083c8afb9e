// The part of NCCL's interface that the driver package calls. It is declared here so that the build needs no NCCL.
// cuda/internal/simulator/nccl/nccl.cc holds each declaration against NCCL's own header.
#pragma once

#include <stddef.h>

typedef struct {
  char bytes[128];
} nccl_id;

enum { NCCL_SUCCESS = 0, NCCL_SUM = 0, NCCL_FLOAT32 = 7 };

// A communicator and a stream are pointers. Each function returns a result, but for the last.
typedef struct {
  int (*ncclGetUniqueId)(nccl_id *id);
  int (*ncclCommInitRank)(void **communicator, int ranks, nccl_id id, int rank);
  int (*ncclAllReduce)(const void *from, void *to, size_t count, int type, int operation, void *communicator, void *stream);
  int (*ncclCommGetAsyncError)(void *communicator, int *result);
  int (*ncclCommAbort)(void *communicator);
  const char *(*ncclGetErrorString)(int result);
} nccl_functions;

#define EACH_NCCL_FUNCTION(X) \
  X(ncclGetUniqueId) X(ncclCommInitRank) X(ncclAllReduce) X(ncclCommGetAsyncError) X(ncclCommAbort) X(ncclGetErrorString)
