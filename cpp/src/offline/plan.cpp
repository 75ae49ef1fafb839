#include "offline/plan.hpp"

#include <cmath>

#include "base/refusals.hpp"
#include "methods/wiener.hpp"
#include "offline/requests.hpp"
#include "offline/reverberation.hpp"

namespace mbica::detail {
namespace {

constexpr double kPaperWindowSeconds = 0.128;
constexpr double kLongestWindowSeconds = 1;
// Below this many frames for each source, lateral bins add more in data than they cost in blur.
constexpr std::size_t kScarceFrames = 10;
// With this many frames for each source, every second one tells as much as all of them.
constexpr std::size_t kPlentyOfFrames = 48;
constexpr int kWienerFrames = 96;

// A long window fits the room's echoes, but leaves few frames to estimate from. The powers below
// are a fit to the best windows in rooms from anechoic to 0.6 s, for 1 to 10 s of 2 to 6 sources.
int best_window(const Analysis& analysis, int sources) {
  const double seconds =
      static_cast<double>(analysis.gate.sounding_samples()) / analysis.sample_rate;
  const double best = 0.63 * std::pow(analysis.reverberation, 0.4) * std::pow(seconds, 2.0 / 3) /
                      std::sqrt(sources);
  const double longest = std::min(kLongestWindowSeconds, seconds / (2.0 * sources));
  return coarse_fft_length(analysis.sample_rate * std::min(std::max(best, kProbeSeconds), longest));
}

int choose_window(const Analysis& analysis, const Options& options, int sources) {
  if (options.window_length) return *options.window_length;
  if (options.method != Method::kAuto)
    return fft_length(kPaperWindowSeconds * analysis.sample_rate);
  int length = best_window(analysis, sources);
  if (const auto hop = options.hop_length) {
    length = std::min(std::max(length, fft_length(2.0 * *hop)), kMaxHopsPerWindow * *hop);
  }
  return std::clamp(length, kMinWindowLength, kMaxWindowLength);
}

Pass demixing_pass(const Analysis& analysis, const Options& options, Settings& settings) {
  const int length = settings.window_length, hop = settings.hop_length;
  // With less overlap, the inverse would amplify whatever a filter moves to a frame's ends.
  const int safe_hop = std::min(hop, length / 2);
  if (settings.method != Method::kAuto) {
    return {StageKind::kPaperDemixing, settings.window, length, safe_hop,
            sounding_frames(analysis.gate, length, hop)};
  }
  Pass pass{StageKind::kDemixing, settings.window, length, safe_hop,
            calm_frames(analysis.gate, length, hop)};
  const std::size_t frames = pass.observed.size();
  if (!options.lateral_bins && frames < kScarceFrames * settings.n_sources)
    settings.lateral_bins = 1;
  if (!options.hop_length) {
    pass.hop = 2 * hop;  // sine windows add up at half overlap already
    if (frames > kPlentyOfFrames * settings.n_sources) pass.observed = every(pass.observed, 2);
  }
  return pass;
}

Pass wiener_pass(const Gate& gate, int length) {
  return {StageKind::kWiener, Window::kSine, length, length / 2,
          at_most(sounding_frames(gate, length, length / 2), kWienerFrames)};
}

}  // namespace

Plan make_plan(const Analysis& analysis, const Options& options) {
  Settings settings = choose_method(options);
  const bool automatic = settings.method == Method::kAuto;
  settings.sample_rate = analysis.sample_rate;
  settings.channels = analysis.channels;
  settings.n_sources =
      one_per_channel_unless(options.n_sources, static_cast<int>(analysis.channels.size()));
  settings.window = automatic ? Window::kSine : Window::kHamming;
  const int length = settings.window_length = choose_window(analysis, options, settings.n_sources);
  const int hop = settings.hop_length = options.hop_length.value_or(length / 4);
  check_range("{hop_length}", hop, ceil_div(length, kMaxHopsPerWindow), length);
  require_sound(analysis.gate.sounding_samples(), analysis.sample_rate,
                length + static_cast<double>(settings.n_sources) * hop,
                "use a longer clip or a shorter {window_length}");

  std::vector<Pass> passes{demixing_pass(analysis, options, settings)};
  if (automatic && !options.linear) {
    settings.wiener_length = fft_length(kWienerSeconds * analysis.sample_rate);
    passes.push_back(wiener_pass(analysis.gate, settings.wiener_length));
  }
  return {settings, passes};
}

}  // namespace mbica::detail
