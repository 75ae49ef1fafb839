#pragma once

#include "input/restoration.hpp"
#include "mbica/separate.hpp"
#include "offline/findings.hpp"
#include "offline/separation.hpp"
#include "scene/microphones.hpp"

namespace mbica::detail {

// The caller's sources, across all segments: which images each takes, from which microphone, and
// how loud it is when. Isolated channels come first, and then the talkers.
class Outputs {
 public:
  Outputs(const Findings& findings, int sample_rate, const Options& options, int first_microphone);

  int count() const { return static_cast<int>(choices_.size()); }

  // The one that sources come from, unless another hears them better.
  int first_channel() const { return preferred_.empty() ? choices_[0].microphone : preferred_[0]; }

  // Takes in samples [first, last) of a separated segment, given the talker of each of its sources.
  // Returns how to restore it.
  std::vector<Routing> add(const Separation& separation, const std::vector<int>& talkers,
                           std::int64_t first, std::int64_t last, Workers& workers);

  // order[n] is the output that the caller gets as source n.
  std::vector<int> order() const;
  // All but the notes.
  Summary summarise() const;
  // What the images hold and the sources lack, since their microphones hardly hear it. It is in
  // the caller's units, and summed over the channels.
  double misplaced_energy() const { return misplaced_energy_; }
  // (moments x sources), in the caller's order.
  Eigen::ArrayXXf powers() const;
  // By moment: the power of all sources at their microphones, against the findings' levels.
  const std::vector<float>& kept_powers() const { return kept_powers_; }

 private:
  void place_talkers(const Eigen::ArrayXXd& heard, Eigen::Index steps);
  Eigen::ArrayXXf measure(const Separation& separation, const std::vector<Routing>& routings,
                          std::int64_t first, std::int64_t last, Workers& workers) const;
  void record(const Eigen::ArrayXXf& by_step, const std::vector<Routing>& routings);
  std::vector<MicrophoneChoice> choose(const Eigen::ArrayXXd& energies,
                                       const std::vector<int>& channels) const;
  void grow(int outputs);
  void keep_filters(const Separation& separation, const std::vector<Routing>& routings);

  const Findings& findings_;
  int sample_rate_, step_samples_, isolated_;
  bool automatic_, numbered_;
  std::vector<int> preferred_;  // microphones, the first choice first
  Settings settings_;
  std::vector<MicrophoneChoice> choices_;     // by output; kNobody until it is first heard
  std::vector<std::vector<float>> energies_;  // by output and step
  std::vector<double> totals_;                // by output, in the caller's units
  std::vector<Eigen::ArrayXXcf> filters_;     // by output: (bins x channels)
  std::vector<float> kept_powers_;
  double misplaced_energy_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace mbica::detail
