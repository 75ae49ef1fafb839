#pragma once

#include <Eigen/Core>
#include <algorithm>

namespace mbica::detail {

constexpr int kMostIcaSources = 4;
// A stream has any level. A bin's power is floored, and a frame whose mean is near that is silent.
constexpr float kLeastPower = 1e-24f, kLeastFramePower = 1e-20f;

// How a stream spends its latency, in samples.
struct StreamTiming {
  StreamTiming(int sample_rate, int channels, double latency_s);

  int sample_rate, latency;
  int hop;        // between two pieces of output
  int fade_hops;  // that any change takes

  // In a conversation, it all goes to the end of each frame that is put out.
  int turn_length, turn_kept, turn_hop;

  // In a crowd, part goes to the filters' look-ahead, and the rest to the Wiener frames' ends.
  int lookahead, kept;  // which add up to the latency; two hops are kept
  int taps;             // of a filter, the look-ahead included: whole hops
  int wiener_length, ica_length;
};

// It sees a whole frame but falls only at its end, so a filter's delay can be far shorter than its
// window (Mauler and Martin 2007).
Eigen::ArrayXf lopsided_window(int length, int fall);

// One hop of a fade to one or to zero.
inline float approach(float value, bool one, int hops) {
  return std::clamp(value + (one ? 1.0f : -1.0f) / hops, 0.0f, 1.0f);
}

}  // namespace mbica::detail
