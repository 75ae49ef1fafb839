#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {

// A block of a recording: long enough to hold several speech sounds, and so not to depend on any
// one of them, but short enough that it mostly has one talker.
constexpr double kBlockFrameSeconds = 0.064;
constexpr int kBlockFrames = 12;  // at half overlap: 0.38 s

int block_samples(int sample_rate);

// Where one block's sound comes from: in each narrow band, a weighted sum of z z^H over unit
// vectors.
struct BlockDirections {
  std::vector<Lanes> sums;   // [16 bands][entry], packed like Products
  float evidence = 0;        // the sum of the weights
  std::uint32_t live = ~0u;  // a bit for each channel that works
  Eigen::ArrayXf spectrum;   // the logarithm of the power in each narrow band
};

constexpr std::size_t kMostDirectionChannels = 8;

// An even spread of no more than that many.
std::vector<int> direction_channels(const std::vector<int>& channels);

// For every whole block. `gains` scale the signals, so that different stretches compare.
std::vector<BlockDirections> measure_directions(const Signals& signals, const Eigen::ArrayXf& gains,
                                                std::int64_t samples, int sample_rate,
                                                Workers& workers);

// Two blocks' likeness is the ratio of their entries in these. It is near zero for unrelated sound,
// about 0.1 to 0.5 for one talker, and below zero for two.
struct Likeness {
  Eigen::MatrixXf products, weights;
};

enum class Band {
  kWhole,
  kLow,  // up to about 1 kHz, where waves are too long for a sway of the head to matter
};

// By the channels that work in all of them, if those are enough.
Likeness compare_directions(const std::vector<const BlockDirections*>& blocks, int channels,
                            Band band = Band::kWhole);

}  // namespace mbica::detail
