// From the network's head to its gradient: the inputs of V-trace, V-trace, and the loss.
#pragma once

#include <math.h>

#include "policy.cuh"
#include "slots.cuh"

// The first parameters of a kernel that reads the head: the staged slots, and the fields of Head.
#define HEAD_PARAMETERS                                                                                           \
  const uint8_t* __restrict__ slots, int slot_bytes, int count, int actions_at, int mask_at, int choices,         \
      int elements, const Line* __restrict__ starts, int options, const float* __restrict__ policy,               \
      int policy_pitch, const float* __restrict__ value, int value_pitch, const float* __restrict__ log_std,      \
      int log_std_pitch, int task_at, int value_outputs

#define HEAD(i) \
  { Row(slots, slot_bytes, count, i), actions_at, mask_at, choices, elements, starts, options, policy + i * policy_pitch, log_std + i * log_std_pitch }

// The policy of one row: the product of the choices' distribution and the vector's. Either may be empty.
struct Head {
  Row row;
  int actions_at, mask_at;  // offsets in a slot; 0: there is no mask
  int choices, elements;    // of an action, in that order
  const Line* starts;
  int options;  // of all choices: the logits, which the means follow
  const float *policy, *log_std;

  INLINE MultiCategorical categoricals() const {
    return {policy, mask_at ? row.elements<int8_t>(mask_at, options) : nullptr, starts, row.elements<int32_t>(actions_at, choices + elements), choices};
  }
  INLINE Gaussian gaussian() const {
    return {policy + options, log_std, row.elements<float>(actions_at, choices + elements) + choices, elements};
  }

  // A whole warp calls each of these.
  INLINE float log_prob() const { return categoricals().log_prob() + (elements ? gaussian().log_prob() : 0); }

  INLINE Score differentiate(float weight, float entropy_cost, float bound_cost, float* d_policy, float* d_log_std) const {
    const Score discrete = categoricals().differentiate(weight, entropy_cost, d_policy);
    if (!elements) return discrete;
    const Score continuous = gaussian().differentiate(weight, entropy_cost, bound_cost, d_policy + options, d_log_std);
    return {discrete.log_prob + continuous.log_prob, discrete.entropy + continuous.entropy};
  }

  INLINE void clear(float* d_policy, float* d_log_std) const {
    for (int k = lane(); k < options + elements; k += kLanes) {
      d_policy[k] = 0;
      if (k < elements) d_log_std[k] = 0;
    }
  }
};

// Gives the value head's outputs for a row their gradient: 0, but for that of the row's task. A whole warp calls it.
INLINE void clear_other_values(float* d_value, int outputs, int task) {
  for (int k = lane(); k < outputs; k += kLanes) {
    if (k != task) d_value[k] = 0;
  }
}

// A warp for each row.
KERNEL(kThreads)
evaluate(HEAD_PARAMETERS, int log_probs_at, int rewards_at, int flags_at, int rows, int steps, float discount,
         float* __restrict__ log_rhos, float* __restrict__ discounts, float* __restrict__ rewards,
         float* __restrict__ values) {
  const int i = grid_warp();
  if (i >= rows) return;
  if (lane() == 0) values[i] = value[i * value_pitch + Row(slots, slot_bytes, count, i).task(task_at)];
  if (i >= steps) return;  // a slot's last row only bootstraps

  const Head head HEAD(i);
  const float log_prob = head.log_prob();
  if (lane() > 0) return;
  log_rhos[i] = log_prob - head.row.get<float>(log_probs_at);
  rewards[i] = head.row.get<float>(rewards_at);
  discounts[i] = head.row.get<uint8_t>(flags_at) & kTerminal ? 0 : discount;
}

// A warp for each trajectory. The correction vs − V follows c[t] = b[t] + a[t]·c[t+1], and such
// maps compose. So the warp takes 32 steps at a time from the end, and a scan of five rounds gives
// each lane the map from the correction after those steps to its own.
KERNEL(kThreads)
vtrace(const uint8_t* __restrict__ slots, int slot_bytes, int count, int flags_at, int unroll, float rho_bar,
       float pg_rho_bar, float c_bar, float lambda, const float* __restrict__ log_rhos,
       const float* __restrict__ discounts, const float* __restrict__ rewards, const float* __restrict__ values,
       float* __restrict__ targets, float* __restrict__ advantages) {
  const int column = grid_warp();
  if (column >= count) return;
  float after = 0;
  for (int end = unroll; end > 0; end -= kLanes) {
    const int t = end - 1 - lane(), i = t * count + column;  // lane 0 has the latest step
    const bool step = t >= 0 && !(Row(slots, slot_bytes, count, i).get<uint8_t>(flags_at) & kMasked);
    float rho = 0, delta = 0, decay = 0;
    if (step) {
      rho = expf(log_rhos[i]);
      delta = rewards[i] + discounts[i] * values[i + count] - values[i];
      decay = discounts[i] * lambda;
    }
    const auto capped = [rho](float cap) { return rho > cap ? cap : rho; };
    float a = decay * capped(c_bar), b = capped(rho_bar) * delta;
#pragma unroll
    for (int distance = 1; distance < kLanes; distance *= 2) {
      const float later_a = __shfl_up_sync(kAllLanes, a, distance), later_b = __shfl_up_sync(kAllLanes, b, distance);
      if (lane() >= distance) b += a * later_b, a *= later_a;
    }
    const float correction = b + a * after, later = __shfl_up_sync(kAllLanes, correction, 1);
    if (t >= 0) {
      targets[i] = values[i] + correction;
      advantages[i] = capped(pg_rho_bar) * (delta + decay * (lane() > 0 ? later : after));
    }
    after = __shfl_sync(kAllLanes, correction, kLanes - 1);
  }
}

// The bounds are those of log(π/μ).
KERNEL(kThreads)
clip_advantages(float* __restrict__ advantages, const float* __restrict__ log_rhos, int steps, float low, float high) {
  for (unsigned i = grid_thread(); i < unsigned(steps); i += grid_threads()) {
    const float advantage = advantages[i], log_rho = log_rhos[i];
    if ((advantage > 0 && log_rho > high) || (advantage < 0 && log_rho < low)) advantages[i] = 0;
  }
}

// What a loss adds to device.Totals for each step, in that order.
constexpr int kTerms = 8;

// A warp for each step.
KERNEL(kThreads)
loss(HEAD_PARAMETERS, int flags_at, int steps, float baseline_cost, float entropy_cost, float bound_cost,
     const float* __restrict__ targets, const float* __restrict__ advantages, float* __restrict__ d_policy,
     float* __restrict__ d_value, float* __restrict__ d_log_std, float* __restrict__ terms) {
  const int i = grid_warp();
  if (i >= steps) return;
  const Head head HEAD(i);
  const int task = head.row.task(task_at), value_at = i * value_pitch + task;
  clear_other_values(d_value + i * value_pitch, value_outputs, task);
  d_policy += i * policy_pitch, d_value += value_at, d_log_std += i * log_std_pitch, terms += kTerms * i;
  if (head.row.get<uint8_t>(flags_at) & kMasked) {
    head.clear(d_policy, d_log_std);
    if (lane() == 0) *d_value = 0, store_quad(terms, zero_quad()), store_quad(terms + 4, zero_quad());
    return;
  }

  const float advantage = advantages[i];
  const Score score = head.differentiate(advantage, entropy_cost, bound_cost, d_policy, d_log_std);
  if (lane() > 0) return;
  const float v = value[value_at], target = targets[i], residual = v - target;
  *d_value = baseline_cost * residual;
  store_quad(terms, make_float4(-score.log_prob * advantage, 0.5f * residual * residual, -score.entropy, v));
  store_quad(terms + 4, make_float4(target, target * target, 0, 0));
}

constexpr float kMaxLogRatio = 20;

// PPO's loss, as device.ClippedLoss defines it. A warp for each step.
// Left to choose how many blocks run at once, ptxas 13 spills registers to fit one more.
KERNEL(kThreads, 2)
clipped_loss(HEAD_PARAMETERS, int flags_at, int targets_at, int steps, float baseline_cost, float entropy_cost,
             float bound_cost, float ratio_clip, float value_clip, float advantage_mean, float advantage_scale,
             float weight, float* __restrict__ d_policy, float* __restrict__ d_value, float* __restrict__ d_log_std,
             float* __restrict__ terms) {
  const int i = grid_warp();
  if (i >= steps) return;
  const Head head HEAD(i);
  const int task = head.row.task(task_at), value_at = i * value_pitch + task;
  clear_other_values(d_value + i * value_pitch, value_outputs, task);
  d_policy += i * policy_pitch, d_value += value_at, d_log_std += i * log_std_pitch, terms += kTerms * i;
  if (head.row.get<uint8_t>(flags_at) & kMasked) {
    head.clear(d_policy, d_log_std);
    if (lane() == 0) *d_value = 0, store_quad(terms, zero_quad()), store_quad(terms + 4, zero_quad());
    return;
  }

  const float4 target = head.row.get<float4>(targets_at);  // a trajectory.Target
  const float advantage = (target.w - advantage_mean) * advantage_scale;
  const float log_ratio = clamp(-kMaxLogRatio, kMaxLogRatio, head.log_prob() - target.x), ratio = expf(log_ratio);
  const float clipped = clamp(1 - ratio_clip, 1 + ratio_clip, ratio);
  const bool flat = clipped * advantage < ratio * advantage;
  const float surrogate = flat ? 0 : ratio * advantage;
  const Score score = head.differentiate(weight * surrogate, weight * entropy_cost, weight * bound_cost, d_policy, d_log_std);
  if (lane() > 0) return;
  const float v = value[value_at], moved = v - target.y;
  const bool far = value_clip > 0 && fabsf(moved) > value_clip;
  const float residual = (far ? target.y + copysignf(value_clip, moved) : v) - target.z;
  *d_value = far ? 0 : weight * baseline_cost * residual;
  store_quad(terms, make_float4(-(flat ? clipped : ratio) * advantage, 0.5f * residual * residual, -score.entropy, v));
  store_quad(terms + 4, make_float4(target.z, target.z * target.z, expm1f(log_ratio) - log_ratio, clipped != ratio));
}

// Adds each of the steps' terms to its total. A block for each term.
KERNEL(kThreads) sum_terms(const float* __restrict__ terms, int steps, double* __restrict__ totals) {
  double sum = 0;
  for (int i = threadIdx.x; i < steps; i += kThreads) sum += terms[size_t(kTerms) * i + blockIdx.x];
  sum = block_sum(sum);
  if (threadIdx.x == 0) totals[blockIdx.x] += sum;
}
