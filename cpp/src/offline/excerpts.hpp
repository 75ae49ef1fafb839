#pragma once

#include <deque>

#include "offline/backlog.hpp"
#include "scene/scene.hpp"

namespace mbica::detail {

// A segment of a conversation, with what it needs to know its talkers.
struct GuidedSegment {
  Input sound;            // excerpts, then the segment itself; valid until the next is composed
  std::int64_t lead = 0;  // samples of excerpts
  Scene scene;            // in its own time
};

// The latest few seconds that each talker had to themselves, or else the next. Put before a
// segment, they give everybody a good filter there, however little they say in it. The quietest
// moments so far go with them, to show the noise in a segment without pauses.
class Excerpts {
 public:
  Excerpts(const Scene& scene, int channels, std::int64_t most_samples);

  // For samples [first, last) of the backlog. It may look as far ahead as the `horizon`.
  GuidedSegment compose(const Backlog& backlog, std::int64_t first, std::int64_t last,
                        std::int64_t horizon);
  void remember(const Backlog& backlog, std::int64_t first, std::int64_t last);

 private:
  struct Excerpt {
    Backlog sound;
    Scene scene;
    float power;
  };

  using Span = std::pair<std::int64_t, std::int64_t>;  // of samples

  std::vector<Span> find_solos(int talker, std::int64_t first, std::int64_t last) const;
  Excerpt cut(const Backlog& backlog, std::int64_t first, std::int64_t last) const;
  Excerpt silence_like(const Backlog& backlog) const;  // at its first offsets
  void remember_pauses(const Backlog& backlog, std::int64_t first, std::int64_t last);

  const Scene& scene_;
  int channels_;
  std::int64_t moments_each_;
  std::vector<std::deque<Excerpt>> solos_;  // by talker, oldest first
  std::vector<Excerpt> pauses_;             // quietest first
  Backlog composed_;
};

}  // namespace mbica::detail
