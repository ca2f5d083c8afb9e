// What the driver's functions share: the context with its handles, and the frame of each call.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <unistd.h>

#include <fstream>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "fault.h"
#include "launch.h"
#include "machine.h"
#include "ptx.h"

namespace sim {

// Owns things of one kind, and knows a stale or foreign handle.
template <class Handle, class T>
struct Handles {
  std::map<Handle, std::unique_ptr<T>> live;

  Handle add(T value) {
    auto owned = std::make_unique<T>(std::move(value));
    const auto handle = reinterpret_cast<Handle>(owned.get());
    live[handle] = std::move(owned);
    return handle;
  }
  T& operator[](Handle handle) {
    if (!live.count(handle)) fail(kInvalidHandle, "a handle that is not in use, or the default stream");
    return *live[handle];
  }
  void remove(Handle handle) { (*this)[handle], live.erase(handle); }
};

struct Event {
  Clock clock;
  bool polled;  // since it was recorded
};

// A kernel with its grid and its arguments.
struct Launch {
  CUfunction function;
  unsigned grid_x, grid_y, threads;
  std::vector<uint64_t> args;
};

// A chain of launches. Its nodes are numbered from 1, and that number is their handle.
using Graph = std::vector<Launch>;

struct Context {
  int retained = 0;
  CUdevice device = 0;
  Handles<CUstream, Stream> streams;
  Handles<CUevent, Event> events;
  Handles<CUmodule, Module> modules;
  Handles<CUfunction, Function> functions;
  Handles<CUgraph, Graph> graphs;
  Handles<CUgraphExec, Graph> instances;
  bool hung = false;
  // A fault on the device shows when the host next waits, and in every call from then on.
  std::optional<Fault> fault;
  bool fault_shown = false;
  std::ofstream trace;
};

inline std::mutex lock;
inline bool started;
inline std::unique_ptr<Context> context;
inline thread_local CUcontext current;
inline Fault latest;
inline long streams;

inline void trace(const char* verb, size_t amount, const std::string& what = "") {
  if (context->trace.is_open()) context->trace << verb << ' ' << amount << (what.empty() ? "" : " ") << what << std::endl;
}

template <class Body>
CUresult call(Body body) {
  const std::lock_guard<std::mutex> guard(lock);
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Fault& fault) {
    latest = fault;
    return CUresult(fault.code);
  }
}

template <class Body>
CUresult on_device(CUdevice device, Body body) {
  return call([&] {
    if (!started) fail(kNotInitialized, "cuInit has not succeeded");
    if (device < 0 || device >= gpus()) fail(kInvalidDevice, "there is no device %d", device);
    body();
  });
}

template <class Body>
CUresult in_context(const char* verb, size_t amount, Body body) {
  return call([&] {
    if (!context || current != reinterpret_cast<CUcontext>(context.get())) fail(kInvalidContext, "a call from a thread with no context");
    if (context->fault_shown) throw *context->fault;
    if (verb) trace(verb, amount);
    body();
  });
}

// Runs an operation of a stream, unless the device has failed.
template <class Operation>
void queue(CUstream handle, Operation operation) {
  Stream& stream = context->streams[handle];
  stream.advance();
  try {
    if (!context->fault && !idle()) operation(stream);
  } catch (const Fault& fault) {
    context->fault = fault;
  }
}

template <class Wait>
void wait(Wait wait) {
  while (context->hung) pause();
  try {
    if (!context->fault) wait();
  } catch (const Fault& fault) {
    context->fault = fault;
  }
  if (context->fault) context->fault_shown = true, throw *context->fault;
}

inline void wait_for_all() {
  wait([] { await_all(true); });
}

}  // namespace sim
