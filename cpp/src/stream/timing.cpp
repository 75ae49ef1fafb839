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
constexpr double kSwitchSeconds = 0.032;
constexpr double kKeptShare = 0.5;  // of the latency
constexpr int kKeptInWindow = 8;    // times what is kept is a window, up to its usual length
constexpr int kShortestFft = 32;
constexpr double kTurnSeconds = 0.256;  // the window for two channels; more need a little less
constexpr double kShortestTurnHopSeconds = 0.012;  // below it, every other hop will do

int fast_length_within(int samples) {
  if (samples < kShortestFft) return samples / 2 * 2;
  while (fft_length(samples) != samples) --samples;
  return samples;
}

}  // namespace

StreamTiming::StreamTiming(int rate, int channels, double latency_s) : sample_rate(rate) {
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
  fade_hops = ceil_div(static_cast<int>(kSwitchSeconds * rate), hop);

  turn_hop = hop < kShortestTurnHopSeconds * rate ? 2 * hop : hop;
  turn_kept = latency / turn_hop * turn_hop;
  const double best = kTurnSeconds * std::pow(2.0 / channels, 0.2) * rate;
  int wanted = std::min(static_cast<int>(best), kKeptInWindow * turn_kept);
  while ((turn_length = fft_length(wanted)) < turn_kept) wanted += kShortestFft;
}

Eigen::ArrayXf lopsided_window(int length, int fall) {
  Eigen::ArrayXf window(length);
  window << make_window(Window::kSine, 2 * (length - fall)).head(length - fall),
      make_window(Window::kSine, 2 * fall).tail(fall);
  return window;
}

}  // namespace mbica::detail
