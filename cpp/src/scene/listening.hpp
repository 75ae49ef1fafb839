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

// The rest are its parts, which a stream runs a frame at a time.

// Of 16 bins. At a low rate, the top groups stay empty.
int listened_bands(int frame_length);
// Each bin counts by how much of it is new and above the noise. Their mean is a frame's evidence.
ListenedPowers onset_weights(const ListenedPowers& powers, const ListenedPowers& before,
                             const ListenedPowers& noise_floor);
void add_frame(const FrameSounds& sounds, int frame, float evidence, float log_power,
               Sighting& moment);
// Sets a band of the moment's directions, from its bins' weighted products.
void pool_band(const Lanes* sums, int band, int entries, Sighting& moment);

}  // namespace mbica::detail
