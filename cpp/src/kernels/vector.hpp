// The native vector of the instruction set being compiled, and views of tiles in that type.
// Everything has internal linkage, so that no instruction set's code can stand in for another's.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "kernels.hpp"

namespace mbica::detail {
namespace {

#if defined(__AVX512F__)
constexpr int kWidth = 16;
#elif defined(__AVX2__)
constexpr int kWidth = 8;
#else
constexpr int kWidth = 4;  // SSE2 and NEON
#endif

using Vec = float __attribute__((vector_size(4 * kWidth)));
using Mask = int __attribute__((vector_size(4 * kWidth)));
using HalfVec = float __attribute__((vector_size(2 * kWidth)));
using DoubleVec = double __attribute__((vector_size(4 * kWidth)));

// Floors that keep reciprocals finite in empty bins. Whitened quantities lie near one.
constexpr float kEpsilon = 1e-7f;         // what one float resolves, against its size
constexpr float kRounding = 1e-6f;        // what sums of floats resolve, against their size
constexpr float kLeastEnergy = 1e-12f;    // the square of that
constexpr float kTiny = 1e-20f;           // for powers that are multiplied by others afterwards
constexpr float kLeastDivisor = 1e-30f;   // whose reciprocal leaves room for a factor
constexpr float kLeastRadicand = 1e-36f;  // still a normal float, as the fast rsqrt needs

inline Vec splat(float value) { return value - Vec{}; }
// Against a constant, GCC would turn the plain forms into a comparison and a blend.
#if defined(__AVX512F__)
inline Vec max(Vec a, Vec b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline Vec min(Vec a, Vec b) { return _mm512_maskz_min_ps(0xffff, a, b); }
#elif defined(__AVX2__)
inline Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
inline Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
#else
inline Vec max(Vec a, Vec b) { return a > b ? a : b; }
inline Vec min(Vec a, Vec b) { return a < b ? a : b; }
#endif
inline Vec max(Vec a, float b) { return max(a, splat(b)); }
// For a floor that is not negative. Compared as integers, they leave the arithmetic units free.
inline Vec at_least(Vec a, float floor) {
  const Mask bits = reinterpret_cast<Mask>(a), least = reinterpret_cast<Mask>(splat(floor));
  return reinterpret_cast<Vec>(bits > least ? bits : least);
}

// Half a Vec's worth. GCC would take the plain form in two pieces.
inline DoubleVec widen(const float* aligned) {
  const HalfVec half = *reinterpret_cast<const HalfVec*>(aligned);
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, half);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(half);
#else
  return __builtin_convertvector(half, DoubleVec);
#endif
}

// To 11 bits or better, which is plenty for a weight in a mean over frames.
inline Vec rough_rsqrt(Vec x) {
#if defined(__AVX512F__)
  return _mm512_maskz_rsqrt14_ps(0xffff, x);
#elif defined(__AVX2__)
  return _mm256_rsqrt_ps(x);
#else
  for (int i = 0; i < kWidth; ++i) x[i] = __builtin_sqrtf(x[i]);
  return 1.0f / x;
#endif
}

inline Vec rsqrt(Vec x) {
  const Vec guess = rough_rsqrt(x);
  return guess * (1.5f - (0.5f * x) * guess * guess);  // one Newton step reaches float precision
}

inline Vec sqrt(Vec x) { return x * rsqrt(max(x, kLeastRadicand)); }

inline int count(Mask mask) {
  int total = 0;
  for (int i = 0; i < kWidth; ++i) total -= mask[i];
  return total;
}

inline bool any_above_zero(Vec v) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(v, Vec{}, _CMP_GT_OQ) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps(reinterpret_cast<Vec>(v > 0)) != 0;
#else
  return count(v > 0) > 0;
#endif
}

inline float sum_lanes(Vec v) {
  using Quad = float __attribute__((vector_size(16)));
  Quad quads[kWidth / 4];
  __builtin_memcpy(quads, &v, sizeof v);
  for (int i = 1; i < kWidth / 4; ++i) quads[0] += quads[i];
  return (quads[0][0] + quads[0][2]) + (quads[0][1] + quads[0][3]);
}

// Of value(0) to value(count - 1), to a tenth or so, if it lies within 100 dB below their mean.
// Zeros are digital silence, and do not count.
template <class Value>
Vec quantile(int count, float share, Value value) {
  Vec sum{}, wanted{};
  for (int t = 0; t < count; ++t) {
    sum += value(t);
    wanted += value(t) > kTiny ? splat(share) : Vec{};
  }
  const Vec mean = sum * share / max(wanted, share) + kTiny;
  float step = 256;
  Vec guess = mean / (step * step);
  for (int round = 0; round < 7; ++round, step = __builtin_sqrtf(step)) {
    Vec above{};
    for (int t = 0; t < count; ++t) above += value(t) > guess ? splat(share) : Vec{};
    guess *= above > wanted * (1 - share) ? splat(step) : splat(1 / step);
  }
  return guess;
}

// kWidth of the 16 lanes in an array of Lanes.
template <class Element>
struct StripOf {
  Element* first;
  Element& operator[](std::ptrdiff_t i) const { return first[i * (kLanes / kWidth)]; }
  StripOf operator+(std::ptrdiff_t i) const { return {&(*this)[i]}; }
};
using Strip = StripOf<Vec>;
using ConstStrip = StripOf<const Vec>;

// Picks the same strip out of any array of Lanes.
struct StripPicker {
  int lane;
  Strip operator()(Lanes* lanes) const { return {reinterpret_cast<Vec*>(lanes->lane + lane)}; }
  ConstStrip operator()(const Lanes* lanes) const {
    return {reinterpret_cast<const Vec*>(lanes->lane + lane)};
  }
  // Or its share of the room of `count` of them, in one piece: a strip wastes half of each cache
  // line or more, which tells on data that is read again and again.
  Vec* own_room(Lanes* lanes, std::ptrdiff_t count) const {
    return reinterpret_cast<Vec*>(lanes) + lane / kWidth * count;
  }
  const Vec* own_room(const Lanes* lanes, std::ptrdiff_t count) const {
    return reinterpret_cast<const Vec*>(lanes) + lane / kWidth * count;
  }
};

template <class Body>
void for_strips(Body body) {
  for (int lane = 0; lane < kLanes; lane += kWidth) body(StripPicker{lane});
}

// Audio hosts give threads as little as 128 kB of stack, so matrices for more than kMostSources
// channels live on the heap. Only the drop-in methods have those.
constexpr std::size_t kLargestOnStack = 12 << 10;

template <class T, int Count, bool OnStack = sizeof(T) * Count <= kLargestOnStack>
struct Array {
  T values[Count];
  T& operator[](int i) { return values[i]; }
  const T& operator[](int i) const { return values[i]; }
};

template <class T, int Count>
class Array<T, Count, false> {
 public:
  Array() = default;
  Array(const Array& other) { *held_ = *other.held_; }
  Array& operator=(const Array&) = delete;
  ~Array() { delete held_; }
  T& operator[](int i) { return (*held_)[i]; }
  const T& operator[](int i) const { return (*held_)[i]; }

 private:
  Array<T, Count, true>* held_ = new Array<T, Count, true>;
};

// A matrix size, known at compile time where that pays.
template <int N>
struct FixedSize {
  static constexpr int kCapacity = N;
  constexpr operator int() const { return N; }
};

template <int Capacity>
struct AnySize {
  static constexpr int kCapacity = Capacity;
  int value;
  operator int() const { return value; }
};

template <int Capacity = kMostSources, class Body>
void with_size(int size, Body body) {
  if (size == 2) return body(FixedSize<2>{});
  if (size == 3) return body(FixedSize<3>{});
  if (size == 4) return body(FixedSize<4>{});
  if constexpr (Capacity > kMostSources) {
    if (size <= kMostSources) return body(AnySize<kMostSources>{size});
  }
  if (size > Capacity) __builtin_trap();  // a caller's fault, which must not reach the stack
  body(AnySize<Capacity>{size});
}

// Every size is known here, for the kernels whose loops must be unrolled whole.
template <int Least = 1, class Body>
void with_channels(int channels, Body body) {
  if (channels == Least) return body(FixedSize<Least>{});
  if constexpr (Least < kMostSpatialChannels) return with_channels<Least + 1>(channels, body);
  __builtin_trap();
}

template <class Body>
void for_channel_strips(int channels, Body body) {
  with_channels(channels, [&](auto n) { for_strips([&](StripPicker strip) { body(n, strip); }); });
}

constexpr int kSumsInRegisters = kWidth == 16 ? 24 : 12;

// Calls body(first, count) for all entries, with counts whose sums stay in the registers.
template <int Block = kSumsInRegisters, class Body>
[[gnu::always_inline]] inline void in_register_blocks(int entries, Body body, int first = 0) {
  for (; first + Block <= entries; first += Block) body(first, FixedSize<Block>{});
  constexpr int kSmaller = Block > 16 ? 16 : Block > 9 ? 9 : Block > 4 ? 4 : 1;
  if constexpr (Block > 1) in_register_blocks<kSmaller>(entries, body, first);
}

template <int Capacity = kMostSources, class Body>
void for_strips(int size, Body body) {
  with_size<Capacity>(size,
                      [&](auto n) { for_strips([&](StripPicker strip) { body(n, strip); }); });
}

}  // namespace
}  // namespace mbica::detail
