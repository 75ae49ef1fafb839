// What a separation can be told about its talkers, and what it can tell.
#pragma once

#include <array>
#include <vector>

#include "mbica/audio.hpp"
#include "mbica/export.hpp"

namespace mbica {

struct Turn {
  int source;
  double start_s, end_s;
};

// A recording's people, as its rig heard them. Store the numbers as they are, and give them to a
// later part of the same meeting.
struct Talkers {
  static constexpr int kVersion = 1;

  int version = kVersion;
  int count = 0;
  std::vector<float> levels;     // of each of the rig's channels
  std::vector<int> listened;     // the channels that the sightings describe
  std::vector<float> sightings;  // a few for each talker: where they were, and their voice
};

// For each channel, when a source's direct sound arrives there, against channel `reference`: the
// median over its speech, up to 20 ms. It is NaN where either channel does not hear it.
MBICA_API std::vector<double> find_delays_s(Input image, int sample_rate, int reference);

// The direction of a source with these delays, in degrees from +x towards +y, or NaN. Microphones
// in a line cannot tell its sides apart, and take the left, looking from the first to the last.
MBICA_API double azimuth(const std::vector<double>& delays_s,
                         const std::vector<std::array<double, 3>>& positions_m);

}  // namespace mbica
