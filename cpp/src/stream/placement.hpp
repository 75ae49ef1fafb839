#pragma once

#include <array>

#include "scene/microphones.hpp"
#include "stream/lineup.hpp"

namespace mbica::detail {

// At which microphone each output is heard: the first that is live, unless it has its own.
class Placement {
 public:
  Placement(int channels, int outputs, int fade_hops);

  void reset();
  // energies: (outputs x channels), and zero for an output that nobody has.
  void choose(const SourceLevels& energies);
  void set_first_microphone(int microphone) { first_microphone_ = microphone; }
  int first_microphone() const { return first_microphone_; }
  int microphone(int output) const { return own_[output] ? own_[output] : first_microphone_; }

  // Call once a hop.
  void fade();
  // (channels x outputs): ones and zeros, except during a fade.
  const Eigen::ArrayXXf& weights() const { return weights_; }

 private:
  int fade_hops_, first_microphone_;
  std::array<int, kMaxStreamSources> own_;  // zero for none
  Eigen::ArrayXXf weights_;
};

}  // namespace mbica::detail
