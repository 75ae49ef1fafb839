#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

namespace mbica::detail {

// Who speaks when, in a recording or a stretch of one. Every later step reads this.
struct Scene {
  using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

  int moment_samples = 1;
  // (moments x talkers): how surely the moment is theirs. What a row lacks of one is noise.
  Eigen::ArrayXXf presence;
  // By moment: how much of its presence has most of the talkers at once.
  Eigen::ArrayXf crowding;

  float stillness = 0;        // how surely the talkers hold quite still
  std::vector<int> tracks{};  // by talker, once known: the channel that is theirs alone, or -1
  Flags lulls{};              // by moment: well within two seconds or more of room tone

  // (talkers x talkers), for a segment: the power of one in another's track, against their own.
  Eigen::ArrayXXf leaks{};

  int talkers() const { return static_cast<int>(presence.cols()); }
  std::int64_t moments() const { return presence.rows(); }
  int track_of(int talker) const { return tracks.empty() ? -1 : tracks[talker]; }
  int host_of(int channel) const;  // or -1
  // The share of their speech in which they speak at once.
  float crowded_share() const;
  // quiet: by moment, whether it is hardly louder than the noise.
  void find_lulls(const Flags& quiet);
  bool in_lull(std::int64_t sample) const;
  // Whether to separate them by when they speak. Otherwise one fixed filter does better.
  bool has_turns() const;
  // Of samples [first, last), which start with a moment. Past the end, nobody speaks.
  Scene part(std::int64_t first, std::int64_t last) const;
  // Those who surely speak at some time, and at least one.
  std::vector<int> speaking() const;
  Scene of(const std::vector<int>& chosen_talkers) const;
  void append(const Scene& later);
};

}  // namespace mbica::detail
