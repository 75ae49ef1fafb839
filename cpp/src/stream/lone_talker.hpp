#pragma once

#include <array>

#include "base/workers.hpp"
#include "mbica/spectra.hpp"

namespace mbica::detail {

// With one talker, ICA's other outputs hold echoes that rise and fall with them, so alignment has
// little to go on. Where one source is far the strongest in most bins, this puts it on one output.
class LoneTalker {
 public:
  // They change `estimate` when they run.
  void append_steps(Matrices& estimate, std::vector<Step>& steps);

 private:
  void vote(const Matrices& estimate, int bin);
  void gather(Matrices& estimate, int bin) const;

  std::array<float, kMaxStreamSources> votes_{};
  float total_ = 0;
};

}  // namespace mbica::detail
