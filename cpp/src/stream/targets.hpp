#pragma once

#include <array>

#include "base/assignment.hpp"
#include "base/workers.hpp"
#include "mbica/spectra.hpp"
#include "scene/microphones.hpp"

namespace mbica::detail {

// What each output should be: its microphone, and the filters that give a source's image there.
// Every new estimate is blended in under the outputs' present order.
class Targets {
 public:
  Targets(int channels, int sources, int bins);

  void reset();
  // They read `estimate` when they run.
  void append_steps(const Matrices& estimate, std::vector<Step>& steps);

  // The first that is live. It serves all outputs but those that have their own.
  void set_first_microphone(int microphone) { first_microphone_ = microphone; }
  int first_microphone() const { return first_microphone_; }
  int microphone(int source) const { return own_[source] ? own_[source] : first_microphone_; }
  // (bins x [source][channel])
  const Eigen::ArrayXXcf& filters() const { return filters_; }

 private:
  void compare(const Matrices& estimate, int bin);
  void decide();

  int channels_, sources_, first_microphone_;
  Eigen::ArrayXXcf filters_;
  std::array<int, kMaxStreamSources> own_;  // zero for none
  Scores likeness_;
  SourceLevels energies_;
  Order order_;
};

}  // namespace mbica::detail
