// Two microphones blend three who speak at once, and the blends of a moment look like two talkers.
// But ICA then leaves the third in both of its outputs: sounds start in the two together, at a
// phase of their own. Echoes, noise and movement do some of that too, so a fitted network decides.
#pragma once

#include "dsp/stft.hpp"
#include "input/gate.hpp"
#include "scene/slate.hpp"

namespace mbica::detail {

// The points at which either output starts to sound.
struct Onsets {
  Table cues;               // (points x cues)
  std::vector<int> frames;  // by point, ascending
};

// pair: two sources' linear images at one microphone.
Onsets describe_onsets(const Signals& pair, std::int64_t samples, int sample_rate,
                       Workers& workers);
bool hides_a_third(const Signals& pair, const Gate& gate, int sample_rate, Workers& workers);

}  // namespace mbica::detail
