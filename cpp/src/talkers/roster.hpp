#pragma once

#include "input/images.hpp"
#include "talkers/voice.hpp"

namespace mbica::detail {

// Keeps each source on one output across segments in which everybody sounds at once. It remembers
// where each was and how it sounded, through any silence.
class Roster {
 public:
  Roster(int sample_rate, std::vector<int> channels)
      : sample_rate_(sample_rate), channels_(std::move(channels)) {}

  // The talker of each of a segment's sources. More sources than ever before bring new talkers.
  // `usable` are the images' channels, and `gains` undo their normalisation.
  std::vector<int> match(const Images& images, const std::vector<int>& usable,
                         const Eigen::ArrayXd& gains, Workers& workers);

 private:
  struct Member {
    BlockDirections place;
    Voice voice;
  };

  Member describe(const Images& images, int source, const std::vector<int>& usable,
                  const Eigen::ArrayXd& gains, Workers& workers) const;

  int sample_rate_;
  std::vector<int> channels_;  // those that places are measured in
  std::vector<Member> members_;
};

}  // namespace mbica::detail
