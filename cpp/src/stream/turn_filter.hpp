#pragma once

#include "stream/hearing.hpp"
#include "stream/placement.hpp"
#include "stream/shapes.hpp"

namespace mbica::detail {

// The filter for a conversation: the full-rank model's, a frame at a time. The shapes say where
// each talker is, and the frame itself shows which of them speak in it.
class TurnFilter {
 public:
  TurnFilter(const StreamTiming& timing, int channels, const Shapes& shapes);

  void reset();
  void forget_samples();
  int span() const { return fft_.length() + delay_; }  // of the input that it reads

  // Call once a hop. Returns (hop x outputs), late by the latency.
  // talk: how surely anybody speaks now.
  const Eigen::ArrayXXf& filter(const Hearing& input, float talk, bool denoise);
  // Of each talker in the last frame, without the noise.
  const ByOutput& powers() const { return powers_; }

 private:
  using ByClass = Eigen::Array<float, Eigen::Dynamic, 1, 0, kLanes>;

  void filter_frame(const Hearing& input, float talk, bool denoise);
  ByClass find_priors(float talk);
  void find_images(float talk);
  void measure_images(float scale);
  void add_output(int output, const Hearing& input, float scale, float noise_share);
  auto row(Eigen::ArrayXXf& rows, int k) const { return rows.col(k).segment(kLanes, model_.bins); }
  VarianceRows variance_rows(Eigen::ArrayXXf& rows) const;

  const Kernels& kernels_;
  const Shapes& shapes_;
  int hop_, hops_in_frame_, kept_, delay_;
  float hop_s_;
  Fft fft_;
  Fft::Scratch scratch_;
  int first_speech_bin_, speech_bins_;
  Eigen::ArrayXf analysis_, synthesis_, overlap_, frame_;
  std::vector<Lanes> banded_, least_noise_;  // by band
  FullRankModel model_;
  Eigen::ArrayXXcf spectra_, images_;  // (bins x channels), and that for each output
  Eigen::ArrayXcf spectrum_;
  Eigen::ArrayXf bin_powers_, noise_, votes_, totals_;
  Eigen::ArrayXXf ones_, variances_, next_variances_;  // a column for each class, with margins
  NoiseFloor floor_;
  Placement placement_;
  SourceLevels energies_;
  ByOutput held_, powers_;
  Eigen::ArrayXXf pending_, finished_;
  int hops_;
};

}  // namespace mbica::detail
