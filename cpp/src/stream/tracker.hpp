#pragma once

#include "stream/causal_fit.hpp"
#include "stream/convolver.hpp"
#include "stream/history.hpp"
#include "stream/lone_talker.hpp"
#include "stream/targets.hpp"

namespace mbica::detail {

// Keeps a stream's filters up to date. It runs one list of steps over and over, a job at a time:
// take in the newest frames, run the offline ICA on the history, and make its filters causal.
//
// A cycle has a fixed length, and its jobs fall due by the samples that have passed, so the last
// runs on its last sample. Only its own steps change the history.
class Tracker {
 public:
  Tracker(const StreamTiming& timing, int channels, int sources, Convolver& convolver);

  void reset();
  int span() const { return fft_.length() + 2 * cycle_samples_; }  // of the input that it reads
  // Call for each sample, once that is in the ring.
  void tick(const SampleRing& input);

  Targets& targets() { return targets_; }

 private:
  auto frame(int number) const {
    return input_->last(fft_.length(), elapsed_ + (cycle_frames_ - 1 - number) * frame_hop_);
  }
  void append_intake();
  void prepare_filter(int number);

  int channels_, sources_, frame_hop_, cycle_frames_, cycle_samples_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXf window_;
  History history_;
  PairwiseIca ica_;
  LoneTalker lone_talker_;
  Targets targets_;
  CausalFit fit_;
  Convolver& convolver_;
  std::vector<Step> steps_;
  std::int64_t jobs_ = 0;

  const SampleRing* input_ = nullptr;
  std::vector<std::optional<int>> slots_;  // of the cycle's new frames
  bool resting_;                           // for the rest of this cycle
  int first_microphone_, elapsed_, jobs_done_, step_, job_;
};

}  // namespace mbica::detail
