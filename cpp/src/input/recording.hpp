#pragma once

#include "base/chunks.hpp"
#include "dsp/declipping.hpp"
#include "dsp/framing.hpp"
#include "input/channels.hpp"
#include "input/gate.hpp"
#include "mbica/audio.hpp"

namespace mbica::detail {

// A mixture as the methods want it: planar, without DC offset, and every channel at unit power.
// Its level, its channels' gains and its silences therefore have no effect on the estimate.
struct Recording {
  Rows<float> rows;
  Eigen::ArrayXd offsets, levels;  // the caller's channel is offset + level * row
  Gate gate;
  ChannelChoice choice;
  Eigen::ArrayXf input_peaks;                  // by chunk, over all channels
  Eigen::ArrayXXf lows, highs;                 // of the rows: (chunks x channels)
  std::vector<std::vector<Peak>> added_peaks;  // by chunk, then channel: the rows' mended clipping
  Eigen::MatrixXd in_step{};                   // the correlations of the channels' envelopes
  std::vector<std::pair<int, Eigen::ArrayXf>> echoes{};  // what was taken from a row, of a feed

  std::int64_t samples() const { return rows.length(); }
  int channels() const { return static_cast<int>(offsets.size()); }
  const std::vector<int>& usable() const { return choice.usable; }
  Signals rows_of(const std::vector<int>& chosen) const;
  // Of the u-th usable row in one of the caller's channels. Those left out follow the others.
  float weight(int channel, int u) const {
    return static_cast<float>(choice.prediction(channel, usable()[u]) * levels[usable()[u]]);
  }
  // The caller's samples.
  void original(Chunk part_of_chunk, int channel, Eigen::ArrayXf& samples) const;
};

enum class Sharing { kMeasured, kAssumed };

// Refuses a mixture that is not finite. A silent one has no usable channel.
// Only the channels that `roles` gives as microphones are judged.
template <class Sample>
Recording condition(AudioView<const Sample> mixture, int sample_rate, std::vector<Role> roles,
                    Sharing sharing, Workers& workers);

// Adds to the rows what clipping seems to have taken from them.
void mend_clipping(Recording& recording, int sample_rate, Workers& workers);

}  // namespace mbica::detail
