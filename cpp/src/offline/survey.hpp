#pragma once

#include <bitset>

#include "input/feeds.hpp"
#include "offline/listener.hpp"
#include "scene/follower.hpp"
#include "scene/hosts.hpp"

namespace mbica::detail {

// What holds for a recording as a whole.
struct Findings {
  std::int64_t samples = 0, sounding_samples = 0;
  std::vector<Role> roles;
  bool nearly_mono = true;
  Eigen::ArrayXd levels;  // each channel's, when it was first heard
  std::vector<Outage> outages;
  Scene scene;  // of the talkers who have no isolated channel
  bool past_the_limit = false;
  Eigen::ArrayXXd solo_energies;  // (talkers x channels)
  Eigen::ArrayXXf powers;         // (channels x moments), against the levels
  Eigen::ArrayXf voicing;         // by moment
  Eigen::ArrayXd pause_powers;    // by channel
};

// The first reading of a recording. It takes conditioned batches, each but the last of whole
// blocks, and keeps a few numbers of each moment.
class Survey {
 public:
  Survey(int sample_rate, std::vector<Role> roles, const Options& options);

  void add(const Recording& batch, const Feeds& feeds, Workers& workers);
  // All but the talkers.
  Findings conclude() const;
  // For those roles.
  void find_talkers(Findings& findings);
  // powers: (moments x sources), as they were separated.
  Talkers remember(const Eigen::ArrayXXf& powers) const;

 private:
  Eigen::ArrayXXf measure_moments(const Recording& batch, Workers& workers) const;
  void set_levels(const Recording& batch, const Eigen::ArrayXd& now);
  std::vector<int> choose_channels(const Recording& first_batch) const;
  std::vector<int> set_aside(const Recording& batch, const Feeds& feeds) const;
  static TrackLevels track_levels(const Findings& findings);
  void cast_talkers(Findings& findings, const std::vector<bool>& needless, Count count);
  void add_quiet_hosts(Findings& findings, const std::vector<bool>& needless, Count count);
  void hear_own_tracks(Findings& findings, const std::vector<bool>& needless) const;
  std::vector<bool> needless_moments(const Findings& findings) const;
  std::vector<Role> agree_on_roles() const;
  Eigen::Map<const Eigen::ArrayXXf> powers() const;
  Eigen::ArrayXXd solo_energies(const Findings& findings) const;

  int sample_rate_, moment_samples_;
  const Options& options_;
  bool automatic_;
  Findings so_far_;
  std::optional<Listener> listener_;
  std::vector<std::bitset<kMaxChannels>> aside_;  // by moment: channels that it was not given
  Eigen::ArrayXXi votes_;                         // (channels x roles), by batches
  std::vector<float> powers_;                     // [moment][channel], against the levels
};

}  // namespace mbica::detail
