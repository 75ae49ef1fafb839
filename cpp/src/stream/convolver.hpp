#pragma once

#include "dsp/fft.hpp"
#include "stream/sample_ring.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {

// Long filters with no delay beyond a hop: overlap-save, with the filters cut into hops.
class Convolver {
 public:
  Convolver(const StreamTiming& timing, int channels, int sources);

  int span() const { return fft_.length(); }  // of the input that `filter` reads
  void forget_samples();

  // Prepares filter number [source][channel], which `change` then fades in with all the others.
  void prepare(int number, const float* taps);
  void change(bool at_once = false);

  // The outputs for the input's last hop: (hop x sources).
  const Eigen::ArrayXXf& filter(const SampleRing& input);

 private:
  void spread(Rows<Lanes>& rows, int entry) const;
  void apply(const Rows<Lanes>& filters, Eigen::ArrayXXf& outputs);

  const Kernels& kernels_;
  int channels_, sources_, hop_, pieces_, fade_hops_;
  Fft fft_;
  Fft::Scratch scratch_;
  int bands_;
  Eigen::ArrayXf flat_, frame_, ramp_;
  Eigen::ArrayXXcf spectra_;
  Rows<Lanes> past_;                     // by band: [piece][channel], twice over like a SampleRing
  Rows<Lanes> former_, present_, next_;  // by band: [source][piece][channel]
  Eigen::ArrayXXf outputs_, former_outputs_;
  int newest_ = 0, faded_hops_ = 0;
};

}  // namespace mbica::detail
