#pragma once

#include <memory>

#include "input/feeds.hpp"
#include "offline/excerpts.hpp"
#include "offline/findings.hpp"
#include "offline/separation.hpp"

namespace mbica::detail {

// A stretch of a recording, ready for its passes. Neighbours overlap by a fade.
struct Segment {
  std::unique_ptr<Separation> separation;
  std::int64_t start, end;   // in the recording; the fade lies beyond the end
  std::int64_t offset;       // of `start` within the separation
  std::vector<int> talkers;  // the recording's number for each of its scene's
  std::optional<Note> note;
  std::int64_t context = 0;  // samples before `start` that are the recording's, and not excerpts
};

// The most samples that are separated at once, in whole blocks. It bounds the memory.
std::int64_t longest_segment(int sample_rate, int channels, int sources);

// The second reading of a recording: cuts it where a microphone fails or a source moves, and
// otherwise at lengths that fit in memory and follow small movements.
class Segmenter {
 public:
  Segmenter(const Findings& findings, const Feeds& feeds, int sample_rate, const Options& options,
            Workers& workers);

  // Whether a recording that was conditioned in one batch needs no cut.
  bool fits_whole(const Recording& recording) const;
  Segment whole(Recording recording) const;

  template <class Sample>
  void feed(AudioView<const Sample> piece) {
    backlog_.append(piece);
  }
  // Nothing, if more must be fed first.
  std::optional<Segment> next();

 private:
  void prepare(Segment& segment, Scene scene) const;
  std::int64_t choose_end(const Signals& signals, std::int64_t available) const;
  std::vector<Outage> outages_during(std::int64_t start, std::int64_t end) const;
  std::vector<Role> roles_in(std::int64_t start, std::int64_t end) const;

  const Findings& findings_;
  const Feeds& feeds_;
  int sample_rate_, block_samples_;
  Options options_;  // for the sources that are not isolated channels
  Workers& workers_;
  bool conversation_;
  std::int64_t usual_samples_, position_ = 0;
  Backlog backlog_;
  std::optional<Excerpts> excerpts_;
};

}  // namespace mbica::detail
