// The FFT of one frame, with its own samples in the lanes.
//
// N = 16 L complex points z[16 a + b] are L rows of 16 lanes. With w(n) = exp(-2 pi i / n),
//   Z[k + L j] = sum over b of w(16)^(b j) w(N)^(b k) (sum over a of w(L)^(a k) z[16 a + b]),
// so 16 transforms of length L run down the lanes, and after a transposition L of length 16.
#pragma once

#include "spectra.hpp"

namespace mbica::detail {
namespace {

inline Complex read(Split from, std::ptrdiff_t i) { return {read(from.re + i), read(from.im + i)}; }

inline void write(Split to, std::ptrdiff_t i, Complex value) {
  write(to.re + i, value.re);
  write(to.im + i, value.im);
}

inline Complex times_minus_i(Complex a) { return {a.im, -a.re}; }

inline void butterfly(Complex (&x)[2]) {
  const Complex sum = x[0] + x[1];
  x[1] = x[0] - x[1];
  x[0] = sum;
}

inline void butterfly(Complex (&x)[3]) {
  const Complex sum = x[1] + x[2], middle = x[0] - sum * splat(0.5f);
  const Complex turn = times_minus_i(x[1] - x[2]) * splat(0.86602540f);  // sin 120 degrees
  x[0] += sum;
  x[1] = middle + turn;
  x[2] = middle - turn;
}

inline void butterfly(Complex (&x)[4]) {
  const Complex even_sum = x[0] + x[2], even_gap = x[0] - x[2];
  const Complex odd_sum = x[1] + x[3], odd_gap = times_minus_i(x[1] - x[3]);
  x[0] = even_sum + odd_sum;
  x[1] = even_gap + odd_gap;
  x[2] = even_sum - odd_sum;
  x[3] = even_gap - odd_gap;
}

inline void butterfly(Complex (&x)[5]) {
  const Vec cos72 = splat(0.30901699f), cos144 = splat(-0.80901699f);
  const Vec sin72 = splat(0.95105652f), sin144 = splat(0.58778525f);
  const Complex outer = x[1] + x[4], inner = x[2] + x[3];
  const Complex outer_gap = times_minus_i(x[1] - x[4]), inner_gap = times_minus_i(x[2] - x[3]);
  const Complex first = x[0] + outer * cos72 + inner * cos144;
  const Complex second = x[0] + outer * cos144 + inner * cos72;
  const Complex first_turn = outer_gap * sin72 + inner_gap * sin144;
  const Complex second_turn = outer_gap * sin144 - inner_gap * sin72;
  x[0] += outer + inner;
  x[1] = first + first_turn;
  x[2] = second + second_turn;
  x[3] = second - second_turn;
  x[4] = first - first_turn;
}

// One of Stockham's passes, which need no reordering. Earlier passes have cut the rows into
// `done` interleaved transforms. The last has no twiddles of its own, and takes w(N)^(b k).
template <int Radix>
void stockham_pass(const FftTables tables, int done, Split from, Split to) {
  const std::ptrdiff_t run = done * kLanes, part = tables.rows / Radix * kLanes;
  const auto transform_run = [&](std::ptrdiff_t first, auto turn) {
    for (std::ptrdiff_t i = 0; i < run; i += kWidth) {
      Complex x[Radix];
      for (int j = 0; j < Radix; ++j) x[j] = read(from, first + j * part + i);
      butterfly(x);
#pragma GCC unroll 5
      for (int j = 0; j < Radix; ++j) write(to, Radix * first + j * run + i, turn(x[j], j, i));
    }
  };
  if (run == part) {
    return transform_run(0, [&](Complex x, int j, std::ptrdiff_t i) {
      return x * read(tables.lane_roots, j * run + i);
    });
  }
  for (std::ptrdiff_t first = 0; first < part; first += run) {
    transform_run(first, [&](Complex x, int j, std::ptrdiff_t) {
      const std::ptrdiff_t power = first / kLanes * j;
      const Split roots = tables.row_roots;
      return j == 0 ? x : x * Complex{splat(roots.re[power]), splat(roots.im[power])};
    });
  }
}

[[gnu::always_inline]] inline void read_columns(const float* rows, Vec* columns) {
  for (int lane = 0; lane < kLanes; lane += kWidth) {
#pragma GCC unroll 16
    for (int row = 0; row < kWidth; ++row) columns[lane + row] = read(rows + row * kLanes + lane);
    transpose(columns + lane);
  }
}

// The transforms of length 16 across kWidth rows, as four by four.
inline void transform_across(std::ptrdiff_t rows, std::ptrdiff_t first_row, Split from, Split to) {
  Vec re[kLanes], im[kLanes];
  read_columns(from.re + first_row * kLanes, re);
  read_columns(from.im + first_row * kLanes, im);
  constexpr float kCos = 0.92387953f, kSin = 0.38268343f, kHalf = 0.70710678f;
  constexpr float kRoots[10][2] = {{1, 0},  {kCos, -kSin},  {kHalf, -kHalf},  {kSin, -kCos},
                                   {0, -1}, {-kSin, -kCos}, {-kHalf, -kHalf}, {-kCos, -kSin},
                                   {-1, 0}, {-kCos, kSin}};
  Complex middle[4][4];
#pragma GCC unroll 4
  for (int b = 0; b < 4; ++b) {
    Complex x[4];
    for (int a = 0; a < 4; ++a) x[a] = {re[4 * a + b], im[4 * a + b]};
    butterfly(x);
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const Complex root{splat(kRoots[b * k][0]), splat(kRoots[b * k][1])};
      middle[k][b] = b * k == 0 ? x[k] : b * k == 4 ? times_minus_i(x[k]) : x[k] * root;
    }
  }
#pragma GCC unroll 4
  for (auto& x : middle) butterfly(x);
  // In order, so that each overwrites what the last spills where there are few rows.
#pragma GCC unroll 16
  for (int j = 0; j < kLanes; ++j) write(to, first_row + j * rows, middle[j % 4][j / 4]);
}

Split complex_fft(const FftTables& tables, Split data, Split spare) {
  for (int done = 1; done < tables.rows;) {
    const int left = tables.rows / done;
    const int radix = left % 4 == 0 ? 4 : left % 2 == 0 ? 2 : left % 3 == 0 ? 3 : 5;
    if (radix == 2) stockham_pass<2>(tables, done, data, spare);
    if (radix == 3) stockham_pass<3>(tables, done, data, spare);
    if (radix == 4) stockham_pass<4>(tables, done, data, spare);
    if (radix == 5) stockham_pass<5>(tables, done, data, spare);
    done *= radix;
    const Split written = spare;
    spare = data;
    data = written;
  }
  // The last group may reach past the rows. It goes first, so the others overwrite what it spills.
  for (int row = (tables.rows - 1) / kWidth * kWidth; row >= 0; row -= kWidth) {
    transform_across(tables.rows, row, data, spare);
  }
  return spare;
}

inline Complex reversed(Complex a) { return {reversed(a.re), reversed(a.im)}; }

// A real frame is transformed as z = even samples + i odd samples. Its bins k and N - k then
// follow from Z[k] and Z[N - k], and the same sums lead back.
template <class Read, class Write>
void untangle(const FftTables tables, float direction, Read read_at, Write write_at) {
  const int points = tables.rows * kLanes;
  for (int k = 0; k <= points / 2; k += kWidth) {
    const int mirror = points - k - (kWidth - 1);
    const Complex own = read_at(k), other = conj(reversed(read_at(mirror)));
    const Complex root = read(tables.half_roots, k);
    const Complex even = (own + other) * splat(0.5f);
    const Complex odd = (own - other) * Complex{0.5f * root.im, (-0.5f * direction) * root.re};
    write_at(k, even + odd);
    write_at(mirror, reversed(conj(even - odd)));
  }
}

void real_fft(const FftTables& tables, const float* samples, const float* window, Split data,
              Split spare, float* spectrum) {
  const std::ptrdiff_t points = tables.rows * kLanes;
  for (std::ptrdiff_t i = 0; i < points; i += kWidth) {
    const Vec low = read(samples + 2 * i) * read(window + 2 * i);
    const Vec high = read(samples + 2 * i + kWidth) * read(window + 2 * i + kWidth);
    const auto [re, im] = unzip(low, high);
    write(data, i, {re, im});
  }
  const Split z = complex_fft(tables, data, spare);
  z.re[points] = z.re[0];
  z.im[points] = z.im[0];
  untangle(
      tables, 1, [&](int k) { return read(z, k); },
      [&](int k, Complex bins) { write_interleaved(spectrum + 2 * k, bins); });
}

void add_real_ifft(const FftTables& tables, const float* spectrum, const float* window, Split data,
                   Split spare, float* samples) {
  const std::ptrdiff_t points = tables.rows * kLanes;
  untangle(
      tables, -1, [&](int k) { return read_interleaved(spectrum + 2 * k); },
      [&](int k, Complex z) { write(data, k, z); });
  // The first and the last bin count as real.
  data.re[0] = 0.5f * (spectrum[0] + spectrum[2 * points]);
  data.im[0] = 0.5f * (spectrum[0] - spectrum[2 * points]);
  // Exchanging real and imaginary parts, before and after, inverts a transform.
  const Split z = complex_fft(tables, {data.im, data.re}, {spare.im, spare.re});
  const Vec scale = splat(1.0f / points);
  for (std::ptrdiff_t i = 0; i < points; i += kWidth) {
    const Complex pairs = read(z, i) * scale;
    float* sum = samples + 2 * i;
    const auto [low, high] = zip(pairs.im, pairs.re);
    write(sum, read(sum) + read(window + 2 * i) * low);
    write(sum + kWidth, read(sum + kWidth) + read(window + 2 * i + kWidth) * high);
  }
}

}  // namespace
}  // namespace mbica::detail
