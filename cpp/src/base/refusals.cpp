#include "base/refusals.hpp"

#include <algorithm>

namespace mbica {
namespace {

std::string without_braces(std::string text) {
  text.erase(std::remove_if(text.begin(), text.end(), [](char c) { return c == '{' || c == '}'; }),
             text.end());
  return text;
}

}  // namespace

Refusal::Refusal(Kind kind, const std::string& marked_message)
    : std::invalid_argument(without_braces(marked_message)),
      kind_(kind),
      marked_message_(marked_message) {}

namespace detail {

void check_range(const char* name, long long value, long long least, long long most) {
  require(least <= value && value <= most, Cause::kOption, name, " must be from ", least, " to ",
          most, ", not ", value);
}

void check_sample_rate(int sample_rate) {
  check_range("{sample_rate}", sample_rate, kMinSampleRate, kMaxSampleRate);
}

void check_threads(std::optional<int> threads) {
  require(threads.value_or(1) >= 1, Cause::kOption, "{threads} must be at least 1, not ",
          threads.value_or(1));
}

void check_channels(int channels) {
  require(channels >= 2, Cause::kTooFewChannels, "the recording has ", channels,
          channels == 1 ? " channel" : " channels",
          "; separation needs at least two microphones, each in its own channel");
  require(channels <= kMaxChannels, Cause::kFormat, "the recording has ", channels,
          " channels, but the limit is ", kMaxChannels, "; pass a subset of them");
}

int one_per_channel_unless(std::optional<int> asked, int channels, int most) {
  require(asked || channels <= most, Cause::kOption, "with ", channels,
          " channels, say how many sources there are: set {n_sources}, at most ", most);
  const int sources = asked.value_or(channels);
  check_range("{n_sources}", sources, 2, most);
  require(sources <= channels, Cause::kTooFewChannels, "{n_sources} is ", sources,
          ", but there are only ", channels,
          " usable channels; ask for fewer sources, or record with more microphones");
  return sources;
}

}  // namespace detail
}  // namespace mbica
