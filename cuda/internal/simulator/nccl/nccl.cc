// A libnccl.so.2 for tests, over the simulated driver. Its processes meet in a file, whose name is the id.
//
// It is compiled against NCCL's own header, and refuses what NCCL would refuse or hang on: two ranks on one GPU, ranks
// that disagree on the number of ranks or of values, a call with no context, a buffer or a stream that is not one, and a
// communicator that has been aborted. The environment can make it fail:
//
//   SIM_NCCL_HANG  n: the nth sum of the process never ends, as when a peer has died
//   SIM_NCCL_FAIL  n: likewise, and it is reported as a remote error
#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>
#include <string>
#include <type_traits>

#include "../../driver/nccl_abi.h"
#include "../foreign.h"
#include "../machine.h"

// Our declarations are NCCL's, as far as a call can tell: a pointer is like any other, and an enum is an int.
template <class Ours, class Theirs>
constexpr bool kAlike = sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
                        std::is_class_v<Ours> == std::is_class_v<Theirs>;

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool alike(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  return kAlike<OurResult, TheirResult> && (kAlike<Ours, Theirs> && ...);
}

#define CHECK(name) static_assert(alike(nccl_functions{}.name, name));
EACH_NCCL_FUNCTION(CHECK)
static_assert(NCCL_MAJOR == 2 && NCCL_SUCCESS == int{ncclSuccess} && NCCL_SUM == int{ncclSum} && NCCL_FLOAT32 == int{ncclFloat32});

namespace {

constexpr int kMaxRanks = 16;
constexpr size_t kChunk = 1 << 14;  // values that are summed at once

struct Rank {
  std::atomic<long> arrivals;  // at barriers
  int ranks;
  CUuuid gpu;
  size_t count;
  float values[kChunk];
};

std::string latest;  // what was wrong
std::set<ncclComm_t> live;
long sums;

ncclResult_t refuse(ncclResult_t result, const std::string& why) {
  latest = why;
  return result;
}

}  // namespace

struct ncclComm {
  Rank* all;
  int rank, ranks;
  size_t count = 0;
  ncclResult_t failure = ncclSuccess;

  Rank& own() { return all[rank]; }

  // Returns false if some rank has not come in so many tenths of a millisecond.
  bool barrier(int patience) {
    const long arrivals = ++own().arrivals;
    while (!std::all_of(all, all + ranks, [&](const Rank& r) { return r.arrivals >= arrivals; })) {
      if (patience-- == 0) return false;
      usleep(100);
    }
    return true;
  }

  // The simulator runs work when it is queued, so a peer is waited for here. One that stays away leaves the stream stuck.
  bool sum(float* values) {
    constexpr int kPatience = 50'000;
    own().count = count;
    for (size_t first = 0; first < count; first += kChunk) {
      const size_t n = std::min(kChunk, count - first);
      std::copy_n(values + first, n, own().values);
      if (!barrier(kPatience)) return false;
      if (!std::all_of(all, all + ranks, [&](const Rank& r) { return r.count == count; })) {
        failure = refuse(ncclInvalidUsage, "the ranks disagree on the number of values");
        return false;
      }
      for (size_t i = 0; i < n; i++) {
        values[first + i] = 0;
        for (int r = 0; r < ranks; r++) values[first + i] += all[r].values[i];
      }
      if (!barrier(kPatience)) return false;
    }
    return true;
  }
};

const char* ncclGetErrorString(ncclResult_t) { return latest.c_str(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  snprintf(id->internal, sizeof id->internal, "/tmp/sim-nccl-XXXXXX");
  const int file = mkstemp(id->internal);
  if (file < 0 || ftruncate(file, kMaxRanks * sizeof(Rank)) != 0) return refuse(ncclSystemError, "there is no room for a file");
  close(file);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* out, int ranks, ncclUniqueId id, int rank) {
  if (rank < 0 || rank >= ranks || ranks > kMaxRanks) return refuse(ncclInvalidArgument, "there is no such rank");
  CUdevice device;
  if (cuCtxGetDevice(&device) != CUDA_SUCCESS) return refuse(ncclUnhandledCudaError, "a call from a thread with no context");
  const int file = open(id.internal, O_RDWR);
  if (file < 0) return refuse(ncclInvalidArgument, "the id is not from ncclGetUniqueId");
  void* shared = mmap(nullptr, kMaxRanks * sizeof(Rank), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);

  ncclComm comm{static_cast<Rank*>(shared), rank, ranks};
  if (comm.own().arrivals > 0) return refuse(ncclInvalidUsage, "two processes have one rank");
  comm.own().ranks = ranks;
  cuDeviceGetUuid(&comm.own().gpu, device);
  comm.barrier(-1);  // As NCCL does, it waits for ever.
  unlink(id.internal);
  for (int r = 0; r < ranks; r++) {
    if (comm.all[r].ranks != ranks) return refuse(ncclInvalidUsage, "the ranks disagree on their number");
    if (r != rank && !std::memcmp(&comm.all[r].gpu, &comm.own().gpu, sizeof(CUuuid))) return refuse(ncclInvalidUsage, "Duplicate GPU detected");
  }
  live.insert(*out = new ncclComm(comm));
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
  if (!live.count(comm)) return refuse(ncclInvalidArgument, "a communicator that is not in use");
  if (from != to || type != ncclFloat32 || operation != ncclSum) return refuse(ncclInvalidArgument, "only a sum of float32 in place is simulated");
  comm->count = count;
  const auto run = [](void* memory, void* argument) {
    const auto comm = static_cast<ncclComm_t>(argument);
    sums++;
    if (sums == sim::setting("SIM_NCCL_FAIL", 0)) comm->failure = refuse(ncclRemoteError, "remote process exited or there was a network error");
    return comm->failure == ncclSuccess && sums != sim::setting("SIM_NCCL_HANG", 0) && comm->sum(static_cast<float*>(memory));
  };
  if (const CUresult result = simQueue(stream, CUdeviceptr(to), count * sizeof(float), run, comm); result != CUDA_SUCCESS) {
    const char* why;
    cuGetErrorString(result, &why);
    return refuse(ncclUnhandledCudaError, why);
  }
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* failure) {
  if (!live.count(comm)) return refuse(ncclInvalidArgument, "a communicator that is not in use");
  *failure = comm->failure;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (!live.erase(comm)) return refuse(ncclInvalidArgument, "a communicator that is not in use");
  munmap(comm->all, kMaxRanks * sizeof(Rank));
  delete comm;
  return simResume() == CUDA_SUCCESS ? ncclSuccess : refuse(ncclUnhandledCudaError, "the context has ended before its communicator");
}
