#pragma once

#include <Eigen/Core>
#include <vector>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"

namespace mbica::detail {

// Offline and in a stream alike.
constexpr float kLeastPrior = 1e-3f;
constexpr float kLeastSpread = 3e-4f;  // no shape, of unit trace, is quite a single direction
constexpr float kMostSwell = 10;       // of the noise under speech; more is a talker who has moved

// Where each source's sound comes from, and how much of each frame is theirs. There is a class for
// each source, and last one for the noise. Each has a shape for each span of frames, and so follows
// a talker who moves. Shapes and the noise are those of whitened frames.
struct SpatialModel {
  static constexpr int kRegions = 16;  // of the spectrum

  int bands = 0, classes = 0, span_frames = 0;
  Rows<Lanes> whitener, colouring, noise;  // by band
  Rows<Lanes> shapes, scaled;              // by span and band: [class], as in a MixtureModel
  // By region, (frames x classes). A class with none is silent there, and its shape is stale.
  std::vector<Eigen::ArrayXXf> priors;

  int first_band(int region) const { return region * bands / kRegions; }
  MixtureModel at(int span, int band) {
    return {classes, shapes[span * bands + band], scaled[span * bands + band]};
  }
};

}  // namespace mbica::detail
