#pragma once

#include "stream/causal_fit.hpp"
#include "stream/convolver.hpp"
#include "stream/history.hpp"
#include "stream/lone_talker.hpp"
#include "stream/schedule.hpp"
#include "stream/targets.hpp"

namespace mbica::detail {

// Keeps a crowd's filters up to date. Each cycle takes in the newest frames, runs the offline ICA
// on the history, and makes its filters causal. Only its own steps change the history.
class Tracker {
 public:
  Tracker(const StreamTiming& timing, int channels, int sources, Convolver& convolver);

  void reset();
  int span() const { return fft_.length() + 2 * cycle_samples_; }  // of the input that it reads
  // Call for each sample, once that is in the ring.
  void tick(const SampleRing& input, bool held) {
    input_ = &input;
    schedule_.tick(held);
  }
  // While they do, no old frame is kept for anybody: they may have left that place.
  void set_everybody_speaks(bool speaks) { everybody_speaks_ = speaks; }

  Targets& targets() { return targets_; }

 private:
  auto frame(int number) const {
    return input_->last(fft_.length(),
                        schedule_.elapsed() + (cycle_frames_ - 1 - number) * frame_hop_);
  }
  std::vector<Step> make_steps(int sample_rate);
  void append_intake(std::vector<Step>& steps);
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
  Schedule schedule_;

  const SampleRing* input_ = nullptr;
  std::vector<std::optional<int>> slots_;  // of the cycle's new frames
  int first_microphone_;
  bool everybody_speaks_;
};

}  // namespace mbica::detail
