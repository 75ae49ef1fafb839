// Products of plain real matrices, stored row by row. Here lanes run along a row.
#pragma once

#include "shuffles.hpp"

namespace mbica::detail {
namespace {

template <int Rows>
void add_to_rows(const float* left, int inner, const float* right, int columns, float* sums) {
  for (int first = 0; first < columns; first += kLanes) {
    constexpr int kStrips = kLanes / kWidth;
    Vec own[Rows * kStrips];
    const auto at = [&](int i) {
      return sums + i / kStrips * columns + first + i % kStrips * kWidth;
    };
    for (int i = 0; i < Rows * kStrips; ++i) own[i] = read(at(i));
    for (int k = 0; k < inner; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < Rows * kStrips; ++i) {
        own[i] += left[i / kStrips * inner + k] *
                  read(right + k * columns + first + i % kStrips * kWidth);
      }
    }
    for (int i = 0; i < Rows * kStrips; ++i) write(at(i), own[i]);
  }
}

void add_product(const float* left, std::ptrdiff_t rows, int inner, const float* right, int columns,
                 float* sums) {
  constexpr int kRows = kWidth / 2;  // eight sums in registers
  std::ptrdiff_t row = 0;
  for (; row + kRows <= rows; row += kRows)
    add_to_rows<kRows>(left + row * inner, inner, right, columns, sums + row * columns);
  for (; row < rows; ++row)
    add_to_rows<1>(left + row * inner, inner, right, columns, sums + row * columns);
}

void add_gram(const Lanes* rows, int count, int length, float* sums) {
  constexpr int kBlock = 3;
  const auto row = [&](int i) { return rows[(i < count ? i : count - 1) * length].lane; };
  for (int i = 0; i < count; i += kBlock) {
    for (int j = 0; j <= i; j += kBlock) {
      const float *left[] = {row(i), row(i + 1), row(i + 2)},
                  *right[] = {row(j), row(j + 1), row(j + 2)};
      Vec dots[kBlock * kBlock] = {};
      for (int at = 0; at < length * kLanes; at += kWidth) {
#pragma GCC unroll 9
        for (int k = 0; k < kBlock * kBlock; ++k)
          dots[k] += read(left[k / kBlock] + at) * read(right[k % kBlock] + at);
      }
      for (int k = 0; k < kBlock * kBlock; ++k) {
        const int a = i + k / kBlock, b = j + k % kBlock;
        if (a < count && b <= a) sums[b * count + a] = sums[a * count + b] += sum_lanes(dots[k]);
      }
    }
  }
}

}  // namespace
}  // namespace mbica::detail
