// Refusals that several entry points share, so that each cause has one message.
#pragma once

#include <sstream>

#include "mbica/notes.hpp"
#include "mbica/options.hpp"

namespace mbica::detail {

using Cause = Refusal::Kind;

// In the message, an option's name stands in braces.
template <class... Parts>
void require(bool holds, Cause cause, const Parts&... message) {
  if (holds) return;
  std::ostringstream text;
  (text << ... << message);
  throw Refusal(cause, text.str());
}

void check_range(const char* name, long long value, long long least, long long most);
void check_sample_rate(int sample_rate);
void check_threads(std::optional<int> threads);
void check_channels(int channels);

// The number of sources: the one asked for, or one per channel.
int one_per_channel_unless(std::optional<int> asked, int channels, int most = kMaxSources);

}  // namespace mbica::detail
