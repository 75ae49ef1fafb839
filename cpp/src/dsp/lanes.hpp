// Light arithmetic on Lanes, outside the kernels.
#pragma once

#include <Eigen/Core>

#include "kernels/kernels.hpp"

namespace mbica::detail {

using LaneArray = Eigen::Array<float, kLanes, 1>;

inline auto array_of(Lanes& lanes) { return LaneArray::MapAligned(lanes.lane); }
inline auto array_of(const Lanes& lanes) { return LaneArray::MapAligned(lanes.lane); }

inline Products some_of(Products all, int first, int columns) {
  return {all.data, columns, all.size, all.first + first, all.written};
}

}  // namespace mbica::detail
