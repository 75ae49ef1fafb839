// Refusals that several entry points share, so that each cause has one message.
#pragma once

#include <sstream>
#include <stdexcept>

#include "mbica/options.hpp"

namespace mbica::detail {

template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (holds) return;
  std::ostringstream text;
  (text << ... << message);
  throw std::invalid_argument(text.str());
}

inline void check_range(const char* name, long long value, long long least, long long most) {
  require(least <= value && value <= most, name, " must be from ", least, " to ", most, ", not ",
          value);
}

inline void check_sample_rate(int sample_rate) {
  check_range("sample_rate", sample_rate, kMinSampleRate, kMaxSampleRate);
}

inline void check_threads(std::optional<int> threads) {
  require(threads.value_or(1) >= 1, "threads must be at least 1, not ", threads.value_or(1));
}

inline void check_channels(int channels) {
  require(channels >= 2, "the recording has ", channels, channels == 1 ? " channel" : " channels",
          "; separation needs at least two microphones, each in its own channel");
  require(channels <= kMaxChannels, "the recording has ", channels, " channels, but the limit is ",
          kMaxChannels, "; pass a subset of them");
}

// The number of sources: the one asked for, or one per channel.
inline int count_sources(std::optional<int> asked, int channels, int most = kMaxSources) {
  require(asked || channels <= most, "with ", channels,
          " channels, say how many sources there are: set n_sources, at most ", most);
  const int sources = asked.value_or(channels);
  check_range("n_sources", sources, 2, most);
  require(sources <= channels, "n_sources is ", sources, ", but there are only ", channels,
          " usable channels; ask for fewer sources, or record with more microphones");
  return sources;
}

}  // namespace mbica::detail
