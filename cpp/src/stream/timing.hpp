#pragma once

namespace mbica::detail {

// How a stream spends its latency, in samples: part on the filters' look-ahead, and the rest on the
// piece of each Wiener frame that is put out.
struct StreamTiming {
  StreamTiming(int sample_rate, double latency_s);

  int sample_rate;
  int latency, lookahead, kept;  // latency = lookahead + kept
  int hop;                       // half of what is kept
  int taps;                      // of a filter, the look-ahead included: whole hops
  int wiener_length;
  int ica_length;
  int fade_hops;  // that any change takes
};

}  // namespace mbica::detail
