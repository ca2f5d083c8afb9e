// PopArt: see popart.Scale.Reward and device.Rescale.
#pragma once

#include "slots.cuh"

KERNEL(kThreads)
normalize_rewards(const uint8_t* __restrict__ slots, int slot_bytes, int count, int task_at, int task,
                  float* __restrict__ rewards, const float* __restrict__ discounts, int steps, float mean, float std) {
  for (unsigned i = grid_thread(); i < unsigned(steps); i += grid_threads()) {
    if (Row(slots, slot_bytes, count, i).task(task_at) == task) rewards[i] = (rewards[i] - (1 - discounts[i]) * mean) / std;
  }
}

KERNEL(kThreads) rescale_output(float* __restrict__ weights, int taps, float* __restrict__ bias, float factor, float shift) {
  for (unsigned tap = grid_thread(); tap < unsigned(taps); tap += grid_threads()) weights[tap * kPanel] *= factor;
  if (grid_thread() == 0) *bias = factor * *bias + shift;
}
