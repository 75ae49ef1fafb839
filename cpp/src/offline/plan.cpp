#include "offline/plan.hpp"

#include <cmath>

#include "base/refusals.hpp"
#include "methods/wiener.hpp"
#include "methods/wpe.hpp"
#include "offline/requests.hpp"
#include "offline/reverberation.hpp"

namespace mbica::detail {
namespace {

constexpr double kPaperWindowSeconds = 0.128;
constexpr double kLongestWindowSeconds = 1;
// Of the full-rank model. It needs few sources at each point, which shorter windows give.
constexpr double kMovingWindowSeconds = 0.256, kStillWindowSeconds = 0.4,
                 kCrowdWindowSeconds = 0.192;
// With this many frames for each source, every second one tells as much as all of them.
constexpr std::size_t kPlentyOfFrames = 48;

double seconds_of_sound(const Analysis& analysis) {
  return static_cast<double>(analysis.gate.sounding_samples()) / analysis.sample_rate;
}

bool is_full_rank(const Plan& plan) {
  return plan.guided || plan.settings.n_sources > static_cast<int>(plan.settings.channels.size());
}

// A long window fits the room's echoes, but leaves few frames to estimate from. The powers below
// are a fit to the best windows in rooms from anechoic to 0.6 s, for 1 to 10 s of 2 to 6 sources.
int best_window(const Analysis& analysis, int sources) {
  const double seconds = seconds_of_sound(analysis);
  const double best = 0.63 * std::pow(analysis.reverberation, 0.4) * std::pow(seconds, 2.0 / 3) /
                      std::sqrt(sources);
  const double longest = std::min(kLongestWindowSeconds, seconds / (2.0 * sources));
  return coarse_fft_length(analysis.sample_rate * std::min(std::max(best, kProbeSeconds), longest));
}

// More microphones need more frames, and those who move need them from nearer by.
double guided_window_s(const Analysis& analysis) {
  const double channels = std::min<double>(analysis.channels.size(), kMostSpatialChannels);
  return (kMovingWindowSeconds +
          analysis.scene.stillness * (kStillWindowSeconds - kMovingWindowSeconds)) *
         std::sqrt(2 / channels);
}

int choose_window(const Analysis& analysis, const Options& options, const Plan& plan) {
  if (options.window_length) return *options.window_length;
  if (options.method != Method::kAuto)
    return fft_length(kPaperWindowSeconds * analysis.sample_rate);
  int length = best_window(analysis, plan.settings.n_sources);
  if (is_full_rank(plan)) {
    const double longest = seconds_of_sound(analysis) / (2.0 * plan.settings.n_sources);
    length = fft_length(
        std::min(plan.guided ? guided_window_s(analysis) : kCrowdWindowSeconds, longest) *
        analysis.sample_rate);
  }
  if (const auto hop = options.hop_length) {
    length = std::min(std::max(length, fft_length(2.0 * *hop)), kMaxHopsPerWindow * *hop);
  }
  return std::clamp(length, kMinWindowLength, kMaxWindowLength);
}

Pass demixing_pass(const Analysis& analysis, const Options& options, const Settings& settings) {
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
  if (!options.hop_length) {
    pass.hop = 2 * hop;  // sine windows add up at half overlap already
    if (frames > kPlentyOfFrames * settings.n_sources) pass.observed = every(pass.observed, 2);
  }
  return pass;
}

Pass whole_pass(StageKind stage, const Analysis& analysis, double seconds, int hops) {
  const int length = fft_length(seconds * analysis.sample_rate);
  return {stage, Window::kSine, length, length / hops,
          all_frames(length, length / hops, analysis.gate.samples())};
}

// Turns guide the full-rank model. Without turns, ICA takes all the outputs that it can have,
// and keeps one for each talker.
void choose_count(const Analysis& analysis, const Options& options, Plan& plan) {
  const int channels = static_cast<int>(analysis.channels.size());
  int& outputs = plan.settings.n_sources;
  if (options.method != Method::kAuto) {
    outputs = one_per_channel_unless(options.n_sources, channels);
    plan.count = {outputs, outputs};
    return;
  }
  const int talkers = analysis.scene.talkers();
  const int blind_outputs = std::min(channels, kMaxSources),
            least =
                options.n_sources.value_or(options.linear ? std::min(talkers, channels) : talkers);
  require(!options.linear || least <= channels, Cause::kTooFewChannels,
          "{linear} needs a microphone for each source, but {n_sources} is ", least, " and ",
          channels, " channels are usable");
  plan.guided = !options.linear &&
                (analysis.scene.has_turns() ||
                 (least > channels && analysis.scene.crowded_share() < 0.5f) || channels == 1) &&
                least == talkers;
  outputs = plan.guided ? least : std::max(least, blind_outputs);
  // ICA can show a talker who never leads a crowd for a whole moment.
  plan.count = {least, options.n_sources.value_or(outputs), analysis.scene.crowded_share()};
}

}  // namespace

Model choose_model(const Analysis& analysis, const Options& options) {
  Plan plan{};
  plan.settings.channels = analysis.channels;
  choose_count(analysis, options, plan);
  return plan.guided ? Model::kGuided : is_full_rank(plan) ? Model::kBlind : Model::kIca;
}

Plan make_plan(const Analysis& analysis, const Options& options) {
  Plan plan{choose_method(options), {}, {}};
  Settings& settings = plan.settings;
  const bool automatic = settings.method == Method::kAuto;
  settings.sample_rate = analysis.sample_rate;
  settings.channels = analysis.channels;
  plan.returns_noise = options.dereverb && !options.denoise;
  choose_count(analysis, options, plan);
  settings.window = automatic ? Window::kSine : Window::kHamming;
  const int length = settings.window_length = choose_window(analysis, options, plan);
  const int hop = settings.hop_length = options.hop_length.value_or(length / 4);
  check_range("{hop_length}", hop, ceil_div(length, kMaxHopsPerWindow), length);
  require_sound(analysis.gate.sounding_samples(), analysis.sample_rate,
                length + static_cast<double>(settings.n_sources) * hop,
                "use a longer clip or a shorter {window_length}");

  if (options.dereverb) {
    plan.passes.push_back(
        whole_pass(StageKind::kDereverberation, analysis, kDereverbSeconds, kDereverbHops));
  }
  if (is_full_rank(plan)) {
    const int own_hop = std::min(options.hop_length.value_or(length), length / 2);
    plan.passes.push_back({StageKind::kFullRank, Window::kSine, length, own_hop,
                           sounding_frames(analysis.gate, length, own_hop),
                           plan.guided ? analysis.lead : 0});
    return plan;
  }
  plan.passes.push_back(demixing_pass(analysis, options, settings));
  if (automatic && !options.linear) {
    plan.passes.push_back(whole_pass(StageKind::kWiener, analysis, kWienerSeconds, 2));
    settings.wiener_length = plan.passes.back().length;
  }
  return plan;
}

}  // namespace mbica::detail
