// A stream keeps its spectra and matrices by band: 16 adjacent bins in the lanes.
#pragma once

#include <algorithm>

#include "base/buffer.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {

// Filled at once, so that no page is first touched on the audio thread.
inline Rows<Lanes> zero_bands(int bands, int length) {
  Rows<Lanes> rows(bands, length);
  std::fill(rows.begin(), rows.end(), Lanes{});
  return rows;
}

// Of a matrix that is packed like Products.
inline LaneArray trace_of(const Lanes* matrix, int size) {
  LaneArray trace = LaneArray::Zero();
  for (int m = 0; m < size; ++m) trace += array_of(matrix[m * (size + 1)]);
  return trace;
}

inline void add_to_diagonal(float value, int size, Lanes* matrix) {
  for (int m = 0; m < size; ++m) array_of(matrix[m * (size + 1)]) += value;
}

}  // namespace mbica::detail
