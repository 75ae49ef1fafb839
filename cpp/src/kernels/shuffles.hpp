// Moving numbers between the lanes of vectors, and to and from memory of any alignment.
#pragma once

#include "vector.hpp"

namespace mbica::detail {
namespace {

inline Vec read(const float* from) {
  Vec value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

inline void write(float* to, Vec value) { __builtin_memcpy(to, &value, sizeof value); }

// Lane i of the result is lane Source(i) of a and b, laid end to end.
template <int (*Source)(int), int... Done>
Vec shuffle(Vec a, Vec b) {
  if constexpr (sizeof...(Done) == kWidth) {
    return __builtin_shufflevector(a, b, Source(Done)...);
  } else {
    return shuffle<Source, Done..., sizeof...(Done)>(a, b);
  }
}

// Two rows that lie `Step` apart trade the blocks that are off their diagonal.
template <int Step>
constexpr int upper_row_lane(int i) {
  return i & Step ? kWidth + i - Step : i;
}
template <int Step>
constexpr int lower_row_lane(int i) {
  return i & Step ? kWidth + i : i + Step;
}

// Lanes move freely within a run. AVX2 has two, and is quick to move only whole runs between them.
constexpr int kRun = kWidth == 8 ? 4 : kWidth;

struct VecPair {
  Vec first, second;
};

inline VecPair trade_runs(Vec a, Vec b) {
  if constexpr (kRun == kWidth) return {a, b};
  return {shuffle<upper_row_lane<kWidth / 2>>(a, b), shuffle<lower_row_lane<kWidth / 2>>(a, b)};
}

// Lane i of the same run of a and b, laid end to end.
constexpr int in_run_of(int lane, int i) {
  return lane / kRun * kRun + i / kRun * kWidth + i % kRun;
}
template <int Odd>
constexpr int unzipped_lane(int i) {
  return in_run_of(i, 2 * (i % kRun) + Odd);
}
template <int High>
constexpr int zipped_lane(int i) {
  return in_run_of(i, (i % kRun + High * kRun) / 2 + i % 2 * kRun);
}
constexpr int mirrored_lane(int i) { return kWidth - 1 - i; }

// The even and the odd lanes of a and b, laid end to end.
inline VecPair unzip(Vec a, Vec b) {
  const auto [low, high] = trade_runs(a, b);
  return {shuffle<unzipped_lane<0>>(low, high), shuffle<unzipped_lane<1>>(low, high)};
}
inline VecPair zip(Vec evens, Vec odds) {
  return trade_runs(shuffle<zipped_lane<0>>(evens, odds), shuffle<zipped_lane<1>>(evens, odds));
}
inline Vec reversed(Vec a) { return shuffle<mirrored_lane>(a, a); }

inline Mask lane_numbers() {
  Mask numbers{};
  for (int i = 0; i < kWidth; ++i) numbers[i] = i;
  return numbers;
}

// Lane i of the result is lane from[i].
inline Vec permute(Vec a, Mask from) {
#if defined(__AVX512F__)
  return _mm512_maskz_permutexvar_ps(0xffff, reinterpret_cast<__m512i>(from), a);
#elif defined(__AVX2__)
  return _mm256_permutevar8x32_ps(a, reinterpret_cast<__m256i>(from));
#else
  return Vec{a[from[0]], a[from[1]], a[from[2]], a[from[3]]};
#endif
}

// Of kWidth rows.
template <int Step = kWidth / 2>
[[gnu::always_inline]] inline void transpose(Vec* rows) {
#pragma GCC unroll 16
  for (int i = 0; i < kWidth; ++i) {
    if (i & Step) continue;
    const Vec upper = rows[i], lower = rows[i + Step];
    rows[i] = shuffle<upper_row_lane<Step>>(upper, lower);
    rows[i + Step] = shuffle<lower_row_lane<Step>>(upper, lower);
  }
  if constexpr (Step > 1) transpose<Step / 2>(rows);
}

}  // namespace
}  // namespace mbica::detail
