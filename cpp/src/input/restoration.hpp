// From the methods' normalised images back to the caller's channels, levels and offsets.
#pragma once

#include "input/images.hpp"
#include "input/recording.hpp"

namespace mbica::detail {

// Sources may cancel a little in a mixture, but outputs far above it mean that a filter has failed.
constexpr float kLargestGain = 1.99f;

// What makes up one of the caller's sources.
struct Routing {
  std::vector<int> parts;  // of the images
  bool isolated = false;   // it is its microphone's channel, untouched
  int microphone = 0;
};

// Which leftovers the sources share equally. The others are the residual. An offset is always
// shared.
struct Leftovers {
  bool noise;      // the images' own residual
  bool unclaimed;  // left-out channels, late echoes, mended clipping and rounding
};

// `samples` samples of the caller's, any of which may be null.
struct Destination {
  std::int64_t samples;
  float* images;             // [source][sample][channel]
  float* residual;           // [sample][channel]
  float* sources;            // [source][sample]
  float* shadows = nullptr;  // [shadow][source][sample]
};

// From sample `start` of the recording on. Where an image would exceed kLargestGain times the
// mixture's peak nearby, all move smoothly towards equal shares of the mixture.
// Returns how much of each chunk stayed. A shadow is given its mixture's, as `limits`.
Eigen::ArrayXf restore(const Recording& recording, const Images& images,
                       const std::vector<Routing>& routings, Leftovers shared, std::int64_t start,
                       const Destination& destination, Workers& workers,
                       const Eigen::ArrayXf& limits = {});

}  // namespace mbica::detail
