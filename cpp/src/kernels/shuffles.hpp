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

constexpr int even_lane(int i) { return 2 * i; }
constexpr int odd_lane(int i) { return 2 * i + 1; }
constexpr int low_lane(int i) { return i / 2 + i % 2 * kWidth; }
constexpr int high_lane(int i) { return low_lane(i) + kWidth / 2; }
constexpr int mirrored_lane(int i) { return kWidth - 1 - i; }

inline Vec evens(Vec a, Vec b) { return shuffle<even_lane>(a, b); }
inline Vec odds(Vec a, Vec b) { return shuffle<odd_lane>(a, b); }
inline Vec zip_low(Vec a, Vec b) { return shuffle<low_lane>(a, b); }
inline Vec zip_high(Vec a, Vec b) { return shuffle<high_lane>(a, b); }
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

// Two rows that lie `Step` apart trade the blocks that are off their diagonal.
template <int Step>
constexpr int upper_row_lane(int i) {
  return i & Step ? kWidth + i - Step : i;
}
template <int Step>
constexpr int lower_row_lane(int i) {
  return i & Step ? kWidth + i : i + Step;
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
