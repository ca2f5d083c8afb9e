// The staged window. Its rows are time-major, so row i is row i / count of slot i % count.
#pragma once

#include "common.cuh"

// The values of trajectory.Flags.
constexpr uint8_t kFirst = 1, kTerminal = 2, kMasked = 4;

// One row of the staged slots.
struct Row {
  const uint8_t* slot;
  int t;

  INLINE Row(const uint8_t* slots, int slot_bytes, int count, int i) : slot(slots + size_t(i % count) * slot_bytes), t(i / count) {}

  // Returns its n elements of the array at an offset in the slot.
  template <class T>
  INLINE const T* elements(int offset, int n) const {
    return reinterpret_cast<const T*>(slot + offset) + t * n;
  }

  template <class T>
  INLINE T get(int offset) const {
    return *elements<T>(offset, 1);
  }

  // An offset of 0 says that there are no tasks.
  INLINE int task(int offset) const { return offset ? *reinterpret_cast<const int32_t*>(slot + offset) : 0; }
};
