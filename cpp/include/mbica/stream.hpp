#pragma once

#include <memory>
#include <optional>

#include "mbica/audio.hpp"
#include "mbica/options.hpp"

namespace mbica {

// Separates talkers as the samples arrive. Each takes an output when they are first heard, and
// keeps it. Outputs that nobody has are silent.
//
// Only the constructor allocates or throws. The other calls are safe on an audio thread, from one
// thread at a time. The output does not depend on how the input is cut into blocks.
class MBICA_API Stream {
 public:
  // n_sources is room for one to eight talkers, by default one for each channel. The output is at
  // most latency_s late, from 0.004 up. Without `denoise`, the talkers share the noise.
  explicit Stream(int sample_rate, int channels = 2, std::optional<int> n_sources = {},
                  double latency_s = 0.128, bool denoise = true);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  int channels() const noexcept;
  int n_sources() const noexcept;
  int latency() const noexcept;  // samples

  // Writes each source, latency() samples late, as the first live microphone heard it, or its own
  // if it has one. `sources` has n_sources() channels, is as long as `block`, and may be the same
  // memory. Samples that are not finite, or above 1e10, count as silence. Returns false, and does
  // nothing, if a view has the wrong shape.
  bool process(Input block, Output sources) noexcept;

  // Writes the last latency() samples. What was learnt is kept until reset().
  bool flush(Output sources) noexcept;

  void reset() noexcept;

  // Whether someone speaks in that output's last samples.
  bool active(int source) const noexcept;
  // How much later their direct sound now reaches a channel than the first live one. NaN for an
  // output that nobody has, and for a dead channel.
  float delay_s(int source, int channel) const noexcept;

  // These two settings outlast reset().
  void set_denoise(bool denoise) noexcept;
  // While held, it learns nothing: the talkers and their places stay as they are.
  void set_hold(bool hold) noexcept;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace mbica
