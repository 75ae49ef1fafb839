#pragma once

#include "dsp/fft.hpp"
#include "dsp/framing.hpp"
#include "methods/pairwise_ica.hpp"

namespace mbica::detail {

// Keeps a stream's filters up to date. It runs the offline estimator over and over on the last few
// seconds of sound, a job at a time, and blends each result in under the outputs' present order.
class Tracker {
 public:
  Tracker(int sample_rate, int channels, int sources, int window_length, int frame_hop);

  void reset();

  // Call every frame_hop samples. recent: (window_length x channels).
  void observe(const Eigen::ArrayXXf& recent);

  // Call once per sample: it runs the jobs that have fallen due.
  void tick() {
    if (step_ == ica_.steps().size()) return;
    for (credit_ += jobs_per_cycle_; credit_ >= samples_per_cycle_; credit_ -= samples_per_cycle_)
      run_job();
  }

  // Takes a channel's spectrum to its share of a source's image at the first microphone.
  auto filter(int source, int channel) const { return filters_.col(source * channels_ + channel); }

 private:
  bool is_worth_keeping(float peak);
  void run_job();
  void adopt(const Matrices& matrices);

  int channels_, sources_, capacity_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXf window_, centred_;
  Rows<std::complex<float>> history_;  // a ring of frames: [channel][bin]
  PairwiseIca ica_;
  Eigen::ArrayXXcf filters_;
  int jobs_per_cycle_ = 0, samples_per_cycle_;

  int frames_, next_slot_, fresh_frames_, loud_frames_;
  float level_db_;
  std::size_t step_;
  int job_, credit_;
};

}  // namespace mbica::detail
