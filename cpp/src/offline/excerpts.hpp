#pragma once

#include <deque>

#include "offline/backlog.hpp"
#include "talkers/guide.hpp"

namespace mbica::detail {

// A segment of a conversation, with what it needs to know its talkers.
struct GuidedSegment {
  Backlog sound;          // excerpts, then the segment itself
  std::int64_t lead = 0;  // samples of excerpts
  Guide guide;            // in its own numbers and time; `talkers` are those of the recording
};

// The latest few seconds that each place of a conversation had to itself. Put before a segment,
// they give every talker a good filter there, however little they say in it. The quietest
// moments so far go with them, to show the noise in a segment without pauses.
class Excerpts {
 public:
  Excerpts(const Guide& guide, int channels, int block_samples, std::int64_t most_samples);

  // For samples [first, last) of the backlog.
  GuidedSegment compose(const Backlog& backlog, std::int64_t first, std::int64_t last) const;
  void remember(const Backlog& backlog, std::int64_t first, std::int64_t last);

 private:
  std::vector<int> places_for(std::int64_t first, std::int64_t last) const;
  void remember_pauses(const Backlog& backlog, std::int64_t first, std::int64_t last);

  struct Pause {
    Backlog sound;
    float power;
  };

  const Guide& guide_;
  int channels_, block_samples_;
  std::int64_t samples_each_;
  std::vector<std::deque<Backlog>> kept_;  // by place, oldest first
  std::vector<Pause> pauses_;
};

}  // namespace mbica::detail
