#pragma once

#include "base/assignment.hpp"
#include "base/workers.hpp"
#include "mbica/spectra.hpp"
#include "stream/placement.hpp"

namespace mbica::detail {

// What each output should be: its microphone, and the filters that give a source's image there.
// Every new estimate is blended in under the outputs' present order.
class Targets {
 public:
  Targets(int channels, int sources, int bins, int fade_hops);

  void reset();
  // They read `estimate` when they run.
  void append_steps(const Matrices& estimate, std::vector<Step>& steps);

  Placement& placement() { return placement_; }
  // (bins x [source][channel])
  const Eigen::ArrayXXcf& filters() const { return filters_; }

 private:
  void compare(const Matrices& estimate, int bin);
  void decide();

  int channels_, sources_;
  Eigen::ArrayXXcf filters_;
  Placement placement_;
  Scores likeness_;
  SourceLevels energies_;
  Order order_;
};

}  // namespace mbica::detail
