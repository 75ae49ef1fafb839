#pragma once

#include <optional>

#include "input/recording.hpp"
#include "offline/findings.hpp"
#include "scene/sightings.hpp"

namespace mbica::detail {

// powers: (channels x moments), in units of the squared levels.
std::vector<Outage> outages_in(const Eigen::ArrayXXf& powers, const Eigen::ArrayXd& levels,
                               const std::vector<int>& channels);

// Listens to a recording a batch at a time, through the channels that work.
class Listener {
 public:
  Listener(int sample_rate, std::vector<int> channels, std::vector<Sighting> known);

  // levels: each channel's unit, or zero if it has not been heard. powers: (channels x moments)
  // in those units, of the whole recording up to the end of this batch.
  void add(const Recording& batch, const Eigen::ArrayXd& levels, const Eigen::ArrayXXf& powers,
           Workers& workers);

  const std::vector<int>& channels() const { return channels_; }
  Sightings& sightings() { return sightings_; }
  const Sightings& sightings() const { return sightings_; }

 private:
  int sample_rate_;
  std::vector<int> channels_;
  Sightings sightings_;
};

}  // namespace mbica::detail
