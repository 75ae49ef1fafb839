#pragma once

#include <random>

namespace mbica::detail {

// Numbers from 0 to 1 that are the same everywhere: the standard fixes an engine's sequence, but
// not a distribution's.
class Draws {
 public:
  float next() { return engine_() / static_cast<float>(engine_.max()); }

 private:
  std::minstd_rand engine_;
};

}  // namespace mbica::detail
