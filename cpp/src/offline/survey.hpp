#pragma once

#include "input/outages.hpp"
#include "input/recording.hpp"
#include "talkers/places.hpp"

namespace mbica::detail {

// What holds for a recording as a whole.
struct Findings {
  std::int64_t samples = 0, sounding_samples = 0;
  std::vector<Role> roles;
  bool nearly_mono = true;
  Eigen::ArrayXd levels;  // each channel's, when it was first heard
  std::vector<Outage> outages;
  Guide guide;
  Eigen::ArrayXXd solo_energies;  // (talkers x channels)
  Eigen::ArrayXd pause_powers;    // by channel
};

// The first reading of a recording. It takes conditioned batches, each but the last of whole
// blocks, and keeps a few numbers of each block.
class Survey {
 public:
  Survey(int sample_rate, std::vector<Role> roles, const Options& options);

  void add(const Recording& batch, Workers& workers);
  Findings conclude() const;

 private:
  Eigen::ArrayXXf measure_blocks(const Recording& batch, Workers& workers) const;
  void find_places(const Recording& batch, const Eigen::ArrayXXf& powers, Workers& workers);
  std::vector<Role> agree_on_roles() const;
  void measure_talkers(const Eigen::ArrayXXf& powers, Findings& findings) const;

  int sample_rate_, block_samples_;
  bool automatic_;
  Findings so_far_;
  std::vector<int> direction_channels_;
  Places places_;
  Eigen::ArrayXXi votes_;      // (channels x roles), by batches
  std::vector<float> powers_;  // [block][channel], against the levels
};

}  // namespace mbica::detail
