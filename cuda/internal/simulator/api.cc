// A libcuda.so.1 for tests. docs/gpu.md says what it checks, and machine.h how the environment
// describes the machine that it plays.
#include <dlfcn.h>

#include <cstring>

#include "context.h"
#include "foreign.h"
#include "memory.h"

using namespace sim;

CUresult cuInit(unsigned) {
  return call([] {
    if (gpus() == 0) fail(kNoDevice, "there is no device");
    started = true;
  });
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return call([&] { *text = int{code} == latest.code ? latest.text.c_str() : "an earlier error"; });
}

CUresult cuDriverGetVersion(int* out) {
  return call([&] { *out = version(); });
}

CUresult cuDeviceGetCount(int* count) {
  return on_device(0, [&] { *count = gpus(); });
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  return on_device(index, [&] { *device = index; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return on_device(device, [&] { snprintf(name, size, "simulated GPU"); });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return on_device(device, [&] { *uuid = {{'s', 'i', 'm', char(device)}}; });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return on_device(device, [&] { *bytes = memory(); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return on_device(device, [&] {
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = setting("SIM_CUDA_MULTIPROCESSORS", 108); break;
      default: fail(kInvalidValue, "attribute %d is not simulated", attribute);
    }
  });
}

// All the GPUs share one context.
CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return on_device(device, [&] {
    if (setting("SIM_CUDA_BUSY", 0)) fail(kDeviceUnavailable, "CUDA-capable device(s) is/are busy or unavailable");
    if (!context) {
      context = std::make_unique<Context>();
      if (const char* path = getenv("SIM_CUDA_TRACE")) context->trace.open(path, std::ios::app);
      context->device = device;
      trace("context", device);
    }
    context->retained++;
    *handle = reinterpret_cast<CUcontext>(context.get());
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return on_device(device, [] {
    if (!context) fail(kInvalidContext, "the context is not retained");
    if (--context->retained > 0) return;
    await_all(false);
    const auto ended = std::move(context);
    if (release_all() || !ended->streams.live.empty() || !ended->events.live.empty() || !ended->modules.live.empty() ||
        !ended->graphs.live.empty() || !ended->instances.live.empty()) {
      fail(kInvalidValue, "a leak: the context ends with memory or handles in use");
    }
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return call([&] { current = handle; });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context(nullptr, 0, [&] { *device = context->device; });
}

CUresult cuCtxSynchronize() { return in_context("wait", 0, wait_for_all); }

CUresult cuModuleLoadDataEx(CUmodule* handle, const void* text, unsigned count, CUjit_option* options, void** values) {
  return in_context("compile", 0, [&] {
    if (setting("CUDA_DISABLE_PTX_JIT", 0)) fail(kCompilerDisabled, "PTX JIT compilation was disabled");
    if (!dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_NOW)) fail(kCompilerNotFound, "PTX JIT compiler library not found");
    if (count != 2 || options[0] != CU_JIT_ERROR_LOG_BUFFER || options[1] != CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
      fail(kInvalidValue, "only a log of errors is simulated");
    }
    try {
      Module module = read_ptx(edit_ptx(static_cast<const char*>(text), getenv("SIM_CUDA_EDIT_PTX")), setting("SIM_CUDA_NOISY", 0));
      if (module.cuda_version > version() || module.capability > capability()) fail(kInvalidPtx, "too new for this driver or GPU");
      *handle = context->modules.add(std::move(module));
    } catch (const Fault& fault) {
      snprintf(static_cast<char*>(values[0]), size_t(values[1]), "%s", fault.text.c_str());
      fail(fault.code, "a PTX JIT compilation failed");
    }
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return in_context("unload", 0, [&] { context->modules.remove(handle); });
}

CUresult cuModuleGetFunction(CUfunction* handle, CUmodule module, const char* name) {
  return in_context("load", 0, [&] {
    const auto& functions = context->modules[module].functions;
    if (!functions.count(name)) fail(kNotFound, "the module has no %s", name);
    *handle = context->functions.add(functions.at(name));
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context("count", 0, [&] { *total = memory(), *free = memory() - allocated_bytes(); });
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return in_context("allocate", bytes, [&] {
    if (bytes > memory() - allocated_bytes()) fail(kOutOfMemory, "out of memory");
    *start = allocate(bytes);
  });
}

CUresult cuMemFree(CUdeviceptr start) {
  return in_context("free", 0, [&] { wait_for_all(), release(start); });
}

CUresult cuMemHostRegister(void* start, size_t bytes, unsigned) {
  return in_context("pin", bytes, [&] {
    if (!pins()) fail(kNotSupported, "operation not supported");
    pin(start, bytes);
  });
}

CUresult cuMemHostUnregister(void* start) {
  return in_context("unpin", 0, [&] { wait_for_all(), unpin(start); });
}

CUresult cuStreamCreate(CUstream* handle, unsigned) {
  return in_context("create", 0, [&] { *handle = context->streams.add({int(++streams), {}}); });
}

CUresult cuStreamDestroy(CUstream handle) {
  return in_context("destroy", 0, [&] { context->streams.remove(handle); });
}

CUresult cuEventCreate(CUevent* handle, unsigned) {
  return in_context("create", 0, [&] { *handle = context->events.add({}); });
}

CUresult cuEventDestroy(CUevent handle) {
  return in_context("destroy", 0, [&] { context->events.remove(handle); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context("record", 0, [&] { context->events[event] = {context->streams[stream].clock, false}; });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return in_context("follow", 0, [&] { context->streams[stream].clock.merge(context->events[event].clock); });
}

// An event is never ready when it is first asked for, so a caller that does not ask again is caught.
CUresult cuEventQuery(CUevent handle) {
  bool ready = false;
  const CUresult result = in_context(nullptr, 0, [&] {
    Event& event = context->events[handle];
    ready = std::exchange(event.polled, true) && !context->hung;
    if (!ready) return;
    trace("wait", 0);
    wait([&] { await(event.clock); });
  });
  return result == CUDA_SUCCESS && !ready ? CUDA_ERROR_NOT_READY : result;
}

// The host must leave the source alone until it has waited for the copy.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream handle) {
  return in_context("upload", bytes, [&] {
    if (pins()) require_pinned(from, bytes);
    queue(handle, [&](const Stream& stream) {
      std::memcpy(use(stream, to, bytes, true), from, bytes);
      when_awaited(stream, [from, was = std::string(static_cast<const char*>(from), bytes)] {
        if (std::memcmp(from, was.data(), was.size()) != 0) fail(kLaunchFailed, "a missing event wait: the host wrote memory during its upload");
      });
    });
  });
}

// The destination holds NaNs until the host has waited for the copy.
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream handle) {
  return in_context("download", bytes, [&] {
    if (pins()) require_pinned(to, bytes);
    while (!pins() && context->hung) pause();  // a copy to pageable memory waits for its stream
    if (!idle()) std::memset(to, 0xff, bytes);
    queue(handle, [&](const Stream& stream) {
      when_awaited(stream, [to, data = std::string(static_cast<const char*>(use(stream, from, bytes, false)), bytes)] {
        std::memcpy(to, data.data(), data.size());
      });
    });
  });
}

CUresult simQueue(CUstream handle, CUdeviceptr at, size_t bytes, bool (*operation)(void*, void*), void* argument) {
  return in_context("collective", bytes, [&] {
    queue(handle, [&](const Stream& stream) {
      use(stream, at, bytes, false);
      if (!operation(use(stream, at, bytes, true), argument)) context->hung = true;
    });
  });
}

CUresult simResume() {
  return in_context(nullptr, 0, [] { context->hung = false; });
}
