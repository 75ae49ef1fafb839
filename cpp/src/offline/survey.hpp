#pragma once

#include "input/recording.hpp"
#include "offline/findings.hpp"
#include "offline/listener.hpp"

namespace mbica::detail {

// The first reading of a recording. It takes conditioned batches, each but the last of whole
// blocks, and keeps a few numbers of each moment.
class Survey {
 public:
  Survey(int sample_rate, std::vector<Role> roles, const Options& options);

  void add(const Recording& batch, Workers& workers);
  // All but the talkers.
  Findings conclude() const;
  bool is_mono();  // through a lossy codec
  // For those roles.
  void find_talkers(Findings& findings);
  // powers: (moments x sources), as they were separated.
  Talkers remember(const Eigen::ArrayXXf& powers) const;

 private:
  Eigen::ArrayXXf measure_moments(const Recording& batch, Workers& workers) const;
  void set_levels(const Recording& batch, const Eigen::ArrayXd& now);
  std::vector<int> choose_channels(const Recording& first_batch) const;
  std::vector<int> set_aside(const Recording& batch) const;
  std::vector<Role> agree_on_roles() const;
  Eigen::Map<const Eigen::ArrayXXf> powers() const;

  int sample_rate_, moment_samples_;
  const Options& options_;
  bool automatic_;
  Findings so_far_;
  std::optional<Listener> listener_;
  Eigen::ArrayXXi votes_;      // (channels x roles), by batches
  std::vector<float> powers_;  // [moment][channel], against the levels
};

}  // namespace mbica::detail
