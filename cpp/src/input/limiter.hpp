#pragma once

#include "input/recording.hpp"

namespace mbica::detail {

// Sources may cancel a little in a mixture, but images far above it mean that a filter has failed.
constexpr float kLargestGain = 1.99f;

// Wherever one of images[source][sample][channel] exceeds kLargestGain times the mixture's peak
// nearby, they all move smoothly towards equal shares of the mixture.
// peaks: the images' largest magnitude in each of the recording's chunks.
void limit_images(const Recording& recording, const Eigen::ArrayXf& peaks, int sources,
                  float* images, Workers& workers);

}  // namespace mbica::detail
