// ICA's filters reach as far into the future as into the past. Cutting the future off would ruin
// them, so this finds the filters h with only a short look-ahead whose outputs are nearest:
//   minimise the sum over bins of (h - g)^H Q (h - g), with Q = conj(A) A^T,
// for the targets g and the mixing matrix A. That is a block Toeplitz system. It takes a few
// rounds of conjugate gradients from the last solution, with inverse(Q) as the preconditioner.
#pragma once

#include "base/workers.hpp"
#include "dsp/fft.hpp"
#include "mbica/spectra.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {

class CausalFit {
 public:
  CausalFit(const StreamTiming& timing, int channels, int sources);

  void reset();
  // They read their arguments when they run. targets: (bins x [source][channel]).
  void append_steps(const Matrices& estimate, const Eigen::ArrayXXcf& targets,
                    std::vector<Step>& steps);

  // (taps x [source][channel]), late by the look-ahead.
  auto filters() const { return filters_.topRows(taps_); }

 private:
  void weigh(const Matrices& estimate, int bin);
  void append_transform(const Eigen::ArrayXXf& from, std::vector<Step>& steps);
  void append_product(const Eigen::ArrayXXcf& matrices, Eigen::ArrayXXf& to,
                      std::vector<Step>& steps);
  auto of_source(Eigen::ArrayXXf& all, int source) const {
    return all.block(0, source * channels_, taps_, channels_);
  }
  void turn(int source, bool first);
  void advance(int source);

  int channels_, sources_, taps_, lookahead_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXf support_;
  Eigen::ArrayXcf delay_, row_;
  Eigen::ArrayXXcf weights_, inverses_;  // (bins x [channel][channel])
  Eigen::ArrayXXcf spectra_;             // (bins x [source][channel])
  // (samples x [source][channel]), zero past the taps
  Eigen::ArrayXXf filters_, residuals_, directions_, products_;
  float mean_power_ = 0, progress_[kMaxStreamSources] = {};
};

}  // namespace mbica::detail
