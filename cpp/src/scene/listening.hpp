// The first step: what each moment of a recording holds.
#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"
#include "scene/sighting.hpp"

namespace mbica::detail {

// An even spread of no more than kMostSpatialChannels.
std::vector<int> spatial_channels(const std::vector<int>& channels);

struct Heard {
  std::vector<Sighting> moments;  // all the whole ones
  Table voicing_cues;             // by frame
};

// `gains` scale the signals, so that different stretches compare.
Heard listen(const Signals& signals, const Eigen::ArrayXf& gains, std::int64_t samples,
             int sample_rate, Workers& workers);

}  // namespace mbica::detail
