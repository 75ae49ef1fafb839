#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

namespace mbica::detail {

// Which stretches of a recording are silent, and which are bangs.
class Gate {
 public:
  static constexpr std::int64_t kSliceSamples = 256;

  Gate() = default;
  // ranges: each slice's, from peak to peak, summed over the channels.
  Gate(const Eigen::VectorXd& ranges, std::int64_t samples);

  std::int64_t samples() const { return samples_; }
  std::int64_t sounding_samples() const;
  bool slice_sounds(std::int64_t slice) const { return sounding_[slice]; }
  // Whether anything but silence lies in [start, end).
  bool sounds(std::int64_t start, std::int64_t end) const { return any(sounding_, start, end); }
  // Whether something there, such as a slammed door, is far louder than the rest.
  bool bangs(std::int64_t start, std::int64_t end) const { return any(banging_, start, end); }
  void take_for_silence(std::int64_t slice) { sounding_[slice] = false; }

 private:
  bool any(const std::vector<bool>& slices, std::int64_t start, std::int64_t end) const;

  std::int64_t samples_ = 0;
  std::vector<bool> sounding_, banging_;
};

}  // namespace mbica::detail
