#pragma once

#include "kernels/kernels.hpp"

namespace mbica::detail {

// From a tile's packed covariance, the whitener (size x channels) onto the strongest directions,
// and its pseudo-inverse, the colouring (channels x size). Works in double and does not allocate.
// Throws if the covariance is not finite.
void find_whitener(const DoubleLanes* covariance, int channels, int size, Lanes* whitener,
                   Lanes* colouring);

}  // namespace mbica::detail
