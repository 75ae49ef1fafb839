#pragma once

#include <Eigen/Core>

#include "base/assignment.hpp"
#include "bins/tiling.hpp"

namespace mbica::detail {

// A table of vectors that alignment compares by dot products: one for each source of each entry,
// where an entry is a bin or a band.
class Profiles {
 public:
  using Vector = Eigen::Map<Eigen::ArrayXf, Eigen::Aligned16>;
  using ConstVector = Eigen::Map<const Eigen::ArrayXf, Eigen::Aligned16>;

  // Each vector has room for `values` numbers, and is padded with zeros to whole Lanes.
  Profiles(const Kernels& kernels, int entries, int sources, int values)
      : kernels_(kernels),
        sources_(sources),
        stride_(ceil_div(values, kLanes)),
        rows_(static_cast<std::size_t>(entries) * sources, stride_) {}

  int sources() const { return sources_; }
  int capacity() const { return stride_ * kLanes; }

  Vector operator()(int entry, int source) {
    return {rows_[entry * sources_ + source]->lane, capacity()};
  }
  ConstVector operator()(int entry, int source) const {
    return {row(entry, source)->lane, capacity()};
  }

  // Copies values[source][count] out of a tile, to `start` onwards in each of its bins' vectors.
  // Zeros follow, up to `end`. Both are multiples of kLanes.
  void write_tile(const Tiling& tiling, int tile, const Lanes* values, int count, int start,
                  int end) {
    const std::ptrdiff_t lane_stride = std::ptrdiff_t{tiling.bin(0, 1)} * sources_ * stride_;
    const int lanes = tiling.real_lanes(tile);
    for (int n = 0; n < sources_ && lanes > 0; ++n) {
      kernels_.write_lanes(values + std::ptrdiff_t{n} * count, count, lanes, lane_stride,
                           rows_[tiling.bin(tile, 0) * sources_ + n] + start / kLanes);
      for (int lane = 0; lane < lanes; ++lane) {
        Lanes* own = rows_[tiling.bin(tile, lane) * sources_ + n] + start / kLanes;
        std::fill(own + ceil_div(count, kLanes), own + (end - start) / kLanes, Lanes{});
      }
    }
  }

  // dots[i * sources + j] compares source i of `entry` with source j of the other's entry.
  // The last `skipped` values, a multiple of kLanes, are left out.
  void compare(int entry, const Profiles& other, int other_entry, float* dots,
               int skipped = 0) const {
    kernels_.dot_rows(row(entry, 0), other.row(other_entry, 0), sources_, stride_,
                      stride_ - skipped / kLanes, dots);
  }

 private:
  const Lanes* row(std::ptrdiff_t entry, int source) const {
    return rows_[entry * sources_ + source];
  }

  const Kernels& kernels_;
  int sources_, stride_;
  Rows<Lanes> rows_;
};

// What two rows lose if they trade the columns that they are matched with.
inline float agreement(const float* dots, int n, int row_a, int row_b, int column_a, int column_b) {
  return dots[row_a * n + column_a] + dots[row_b * n + column_b] - dots[row_a * n + column_b] -
         dots[row_b * n + column_a];
}

// Adds to a bin's scores what a linked bin, in the given order, says about its outputs.
// dots[i * n + j] compares the lower bin's output i with the higher bin's output j.
inline void add_link(const float* dots, bool linked_is_higher, const Order& linked, float weight,
                     int n, float* scores) {
  for (int source = 0; source < n; ++source) {
    for (int output = 0; output < n; ++output) {
      const int entry =
          linked_is_higher ? output * n + linked[source] : linked[source] * n + output;
      scores[source * n + output] += weight * dots[entry];
    }
  }
}

}  // namespace mbica::detail
