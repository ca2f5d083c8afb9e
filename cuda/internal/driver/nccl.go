//go:build gpu

package driver

/*
#include <cuda.h>
#include <dlfcn.h>

#include "nccl_abi.h"

static nccl_functions nccl;

// Returns why NCCL cannot be used, or null.
static const char *load_nccl(void) {
  void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) return dlerror();
#define BIND(name) if ((nccl.name = dlsym(library, #name)) == NULL) return dlerror();
  EACH_NCCL_FUNCTION(BIND)
  return NULL;
}

// cgo cannot call through a pointer.
static int nccl_new_id(nccl_id *id) { return nccl.ncclGetUniqueId(id); }
static int nccl_join(void **communicator, int ranks, nccl_id *id, int rank) { return nccl.ncclCommInitRank(communicator, ranks, *id, rank); }
static int nccl_abort(void *communicator) { return nccl.ncclCommAbort(communicator); }
static const char *nccl_explain(int result) { return nccl.ncclGetErrorString(result); }

static int nccl_sum(void *communicator, CUstream stream, CUdeviceptr values, size_t count) {
  return nccl.ncclAllReduce((void *)values, (void *)values, count, NCCL_FLOAT32, NCCL_SUM, communicator, stream);
}

static int nccl_failure(void *communicator) {
  int failure;
  const int result = nccl.ncclCommGetAsyncError(communicator, &failure);
  return result == NCCL_SUCCESS ? failure : result;
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

var loadNCCL = sync.OnceValue(func() error {
	runtime.LockOSThread() // the text of a failure belongs to the thread
	defer runtime.UnlockOSThread()
	if why := C.load_nccl(); why != nil {
		return fmt.Errorf("there is no NCCL (%s)", C.GoString(why))
	}
	return nil
})

// LoadNCCL opens NCCL's library, once in a process.
func LoadNCCL() error { return loadNCCL() }

func ncclResult(code C.int) error {
	if code == C.NCCL_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s (NCCL error %d; NCCL_DEBUG=INFO says more)", C.GoString(C.nccl_explain(code)), code)
}

func (c *context) UUID() string {
	var uuid C.CUuuid
	c.do("ask for", "the GPU's UUID", func() error { return result(C.cuDeviceGetUuid(&uuid, C.CUdevice(c.primary.device))) })
	return fmt.Sprintf("%x", C.GoBytes(unsafe.Pointer(&uuid), C.sizeof_CUuuid))
}

func (c *context) NewCommunicatorID() ([]byte, error) {
	var id C.nccl_id
	err := c.primary.call(func() error { return ncclResult(C.nccl_new_id(&id)) })
	return C.GoBytes(unsafe.Pointer(&id), C.sizeof_nccl_id), err
}

func (c *context) NewCommunicator(id []byte, rank, ranks int, s Stream) (Communicator, error) {
	if len(id) != C.sizeof_nccl_id {
		return nil, fmt.Errorf("NCCL's id has %d bytes", len(id))
	}
	var joined unsafe.Pointer
	err := c.primary.call(func() error {
		return ncclResult(C.nccl_join(&joined, C.int(ranks), (*C.nccl_id)(address(id)), C.int(rank)))
	})
	if err != nil {
		return nil, err
	}
	return &communicator{primary: c.primary, handle: joined, stream: handle[C.CUstream](&c.streams[s])}, nil
}

type communicator struct {
	primary *primary
	handle  unsafe.Pointer
	stream  C.CUstream
}

func (m *communicator) Sum(values Pointer, count int) error {
	return m.primary.call(func() error {
		return ncclResult(C.nccl_sum(m.handle, m.stream, C.CUdeviceptr(values), C.size_t(count)))
	})
}

func (m *communicator) Err() error { return ncclResult(C.nccl_failure(m.handle)) }

func (m *communicator) Abort() error {
	return m.primary.call(func() error { return ncclResult(C.nccl_abort(m.handle)) })
}
