#include "stream/timing.hpp"

#include "base/refusals.hpp"
#include "dsp/fft.hpp"
#include "methods/wiener.hpp"

namespace mbica::detail {
namespace {

constexpr double kLeastSeconds = 0.004;
constexpr double kUsefulSeconds = 0.192;  // more would separate no better
constexpr double kIcaSeconds = 0.384;
constexpr double kPastSeconds = 0.192;  // that a filter reaches back
constexpr double kFadeSeconds = 0.032;
constexpr double kKeptShare = 0.5;  // of the latency
constexpr int kKeptInWindow = 8;  // times what is kept is the Wiener window, up to its usual length
constexpr int kShortestFft = 32;

int fast_length_within(int samples) {
  if (samples < kShortestFft) return samples / 2 * 2;
  while (fft_length(samples) != samples) --samples;
  return samples;
}

}  // namespace

StreamTiming::StreamTiming(int rate, double latency_s) : sample_rate(rate) {
  require(latency_s >= kLeastSeconds, Cause::kOption, "{latency_s} must be at least ",
          kLeastSeconds, ", not ", latency_s);
  latency = static_cast<int>(std::min(latency_s, kUsefulSeconds) * rate);
  const int longest = fft_length(kWienerSeconds * rate);
  kept = fast_length_within(std::min(longest, static_cast<int>(kKeptShare * latency)));
  lookahead = latency - kept;
  hop = kept / 2;
  taps = hop * ceil_div(lookahead + static_cast<int>(kPastSeconds * rate), hop);
  wiener_length = std::min(longest, fft_length(kKeptInWindow * kept));
  ica_length = fft_length(kIcaSeconds * rate);
  fade_hops = ceil_div(static_cast<int>(kFadeSeconds * rate), hop);
}

}  // namespace mbica::detail
