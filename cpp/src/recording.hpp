#pragma once

#include <cstdint>

#include "channels.hpp"
#include "declipping.hpp"
#include "mbica/audio.hpp"
#include "workers.hpp"

namespace mbica::detail {

// A mixture as the methods want it: planar, without DC offset, and every channel at unit power.
// Its level, its channels' gains and its silences therefore have no effect on the estimate.
class Recording {
 public:
  // Throws if the mixture is not finite, is silent, or has fewer than two usable channels.
  template <class Sample>
  Recording(AudioView<const Sample> mixture, Workers& workers);

  std::int64_t samples() const { return rows_.length(); }
  int channels() const { return static_cast<int>(offsets_.size()); }
  const ChannelChoice& choice() const { return choice_; }
  const std::vector<int>& usable() const { return choice_.usable; }

  // The caller's channel is offset + level * row.
  float* row(int channel) const { return rows_[channel]; }
  double offset(int channel) const { return offsets_[channel]; }
  double level(int channel) const { return levels_[channel]; }

  // The caller's samples in a chunk, and their largest magnitude in each chunk.
  Eigen::ArrayXf original(int chunk, int channel) const;
  const Eigen::ArrayXf& input_peaks() const { return input_peaks_; }

  // Adds to the rows what clipping seems to have taken from them.
  void declip(int sample_rate, Workers& workers);
  const std::vector<Peak>& added_peaks(int chunk, int channel) const {
    return peaks_[chunk * channels() + channel];
  }

  std::int64_t sounding_samples() const;
  // Whether anything but silence lies in [start, end).
  bool sounds(std::int64_t start, std::int64_t end) const { return any(sounding_, start, end); }
  // Whether something there, such as a slammed door, is far louder than the rest.
  bool bangs(std::int64_t start, std::int64_t end) const { return any(banging_, start, end); }

  // Calls body(chunk, start, count) on threads, for chunks that cover the samples.
  void for_chunks(Workers& workers, const std::function<void(int, std::int64_t, int)>& body) const;
  int chunks() const;

 private:
  template <class Sample>
  Eigen::MatrixXd find_sound(AudioView<const Sample> mixture, Workers& workers);
  bool any(const std::vector<bool>& blocks, std::int64_t start, std::int64_t end) const;
  Eigen::MatrixXd centre(Workers& workers);

  Rows<float> rows_;
  std::vector<bool> sounding_, banging_;  // by block
  Eigen::ArrayXd offsets_, levels_;
  Eigen::ArrayXf input_peaks_;
  ChannelChoice choice_;
  Eigen::ArrayXXf lows_, highs_;  // of the rows: (chunks x channels)
  std::vector<std::vector<Peak>> peaks_;
};

}  // namespace mbica::detail
