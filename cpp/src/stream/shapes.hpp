#pragma once

#include "dsp/fft.hpp"
#include "methods/spatial_model.hpp"
#include "stream/lineup.hpp"
#include "stream/live_listener.hpp"
#include "stream/schedule.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {

// Each talker's covariance in each bin, and last the noise's: the mixture of directions of the
// offline method, on a causal schedule.
//
// The last two seconds are kept as frames, and clustered again under every verdict, so a late
// correction still counts. A frame that leaves them joins its class's sums. Those forget only as
// their class is heard, so a talker keeps a shape through any pause.
class Shapes {
 public:
  Shapes(const StreamTiming& timing, int channels, int outputs);

  void reset();
  int span() const {
    return fft_.length() + kNewFrames * frame_hop_;
  }  // of the input that it reads
  // One cycle's steps. They read their arguments when they run, and `wanted` may skip them.
  void append_steps(const SampleRing& input, const Schedule& schedule, const Lineup& lineup,
                    const bool& wanted, std::vector<Step>& steps);

  // [band][class], as in a MixtureModel.
  const Lanes* shapes() const { return shapes_[0]; }
  const Lanes* scaled() const { return scaled_[0]; }
  // One for each output that has a talker, and a shape for them.
  const ByOutput& ready() const { return ready_; }
  int stranger() const { return ready_stranger_; }  // as in a Lineup

 private:
  static constexpr int kFramesInMoment = 2, kNewFrames = kFramesInMoment * kCycleMoments;
  static constexpr int kBlocks = 5, kFrames = kBlocks * kNewFrames;

  // (slots x classes)
  using ByFrame = Eigen::Array<float, kFrames, Eigen::Dynamic, 0, kFrames, kMostClasses>;

  void take_frame(const SampleRing& input, int ago, int slot);
  void read_guide(const Lineup& lineup);
  void share_priors();
  void classify(Products products, int first_slot, MixtureModel model);
  void sum(Products products, Lanes* sums);
  void settle(int band, MixtureModel model);
  void find_usual_shape(int band);
  void expect_anybody(int band);
  void add_shape(int band, int k, float weight, Lanes* sum) const;
  void start_band(int band);
  void improve_band(int band, bool first, bool last);
  void keep_oldest(int band, MixtureModel model);

  const Kernels& kernels_;
  int channels_, entries_, outputs_, classes_, frame_hop_, lag_frames_;
  Fft fft_;
  Fft::Scratch scratch_;
  int bands_, speech_bands_;
  Eigen::ArrayXf window_;
  Eigen::ArrayXXcf spectra_;
  Rows<Lanes> samples_;                   // by band: [slot][channel], as unit vectors
  Rows<Lanes> kept_;                      // by band: [class], whose traces count frames
  Rows<Lanes> drafts_, shapes_, scaled_;  // by band: [class]; drafts are scaled ones
  std::vector<Lanes> products_, sums_, masses_, usual_;
  std::vector<Lanes> posteriors_, weights_, posterior_sums_;  // [class][slot]
  ByFrame priors_, sure_, bias_, lessons_;  // a lesson is how much a frame may teach a class
  ByOutput ready_, fresh_;
  int stranger_, ready_stranger_, newest_block_, filled_blocks_;
};

}  // namespace mbica::detail
