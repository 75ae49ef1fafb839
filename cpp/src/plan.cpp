#include "plan.hpp"

#include <cmath>

#include "checks.hpp"
#include "fft.hpp"
#include "reverberation.hpp"

namespace mbica::detail {
namespace {

constexpr double kPaperWindowSeconds = 0.128;
constexpr double kLongestWindowSeconds = 1;
constexpr int kProbePairs = 64;
constexpr double kLeastSoundSeconds = 0.1;
// Below this many frames for each source, lateral bins add more in data than they cost in blur.
constexpr std::size_t kScarceFrames = 10;
// With this many frames for each source, every second one tells as much as all of them.
constexpr std::size_t kPlentyOfFrames = 48;
constexpr int kWienerFrames = 96;

Starts sounding_frames(const Recording& recording, int length, int hop) {
  Starts starts;
  for (std::int64_t start = hop - length; start < recording.samples(); start += hop) {
    if (recording.sounds(start, start + length)) starts.push_back(start);
  }
  return starts;
}

// A bang is one source too many, and its few frames would outweigh all the others.
Starts calm_frames(const Recording& recording, int length, int hop) {
  const Starts all = sounding_frames(recording, length, hop);
  Starts calm;
  std::copy_if(all.begin(), all.end(), std::back_inserter(calm),
               [&](std::int64_t start) { return !recording.bangs(start, start + length); });
  return 3 * calm.size() >= 2 * all.size() ? calm : all;  // frequent bangs are a source, like drums
}

Starts every(const Starts& starts, std::size_t step) {
  Starts kept;
  for (std::size_t i = step / 2; i < starts.size(); i += step) kept.push_back(starts[i]);
  return kept;
}

Starts at_most(const Starts& starts, std::size_t count) {
  return every(starts, ceil_div(starts.size(), count));
}

// A long window fits the room's echoes, but leaves few frames to estimate from. The powers below
// are a fit to the best windows in rooms from anechoic to 0.6 s, for 1 to 10 s of 2 to 6 sources.
int choose_window(const Recording& recording, int sample_rate, int sources, Workers& workers) {
  const int probe = fast_length(kProbeSeconds * sample_rate);
  Starts pairs = calm_frames(recording, probe, probe / 2);
  pairs.pop_back();  // its partner could lie past the end
  const double reverberation =
      measure_reverberation(recording, at_most(pairs, kProbePairs), probe, workers);
  const double seconds = static_cast<double>(recording.sounding_samples()) / sample_rate;
  const double best =
      0.63 * std::pow(reverberation, 0.4) * std::pow(seconds, 2.0 / 3) / std::sqrt(sources);
  const double longest = std::min(kLongestWindowSeconds, seconds / (2.0 * sources));
  return fastest_length(sample_rate * std::min(std::max(best, kProbeSeconds), longest));
}

void require_sound(double samples, int sample_rate, double needed_samples, const char* remedy) {
  require(samples >= needed_samples, "the recording is too short: it holds ", samples / sample_rate,
          " s of sound, and at least ", needed_samples / sample_rate, " s are needed; ", remedy);
}

}  // namespace

void check_options(const Options& options) {
  if (options.n_sources) check_range("n_sources", *options.n_sources, 2, kMaxSources);
  if (options.window_length) {
    check_range("window_length", *options.window_length, kMinWindowLength, kMaxWindowLength);
  }
  if (options.hop_length) {
    const int least = ceil_div(options.window_length.value_or(1), kMaxHopsPerWindow);
    check_range("hop_length", *options.hop_length, least,
                options.window_length.value_or(kMaxWindowLength));
  }
  check_threads(options.threads);
  choose_method(options);
}

void check_format(int channels, int sample_rate, const Options& options) {
  check_options(options);
  check_channels(channels);
  check_sample_rate(sample_rate);
  if (options.n_sources) count_sources(options.n_sources, channels);
}

void check_request(std::size_t samples, int channels, int sample_rate, const Options& options) {
  check_format(channels, sample_rate, options);
  require_sound(samples, sample_rate, kLeastSoundSeconds * sample_rate, "use a longer clip");
}

Settings choose_method(const Options& options) {
  Settings settings;
  const Method method = settings.method = options.method;
  settings.lateral_bins =
      options.lateral_bins.value_or(method == Method::kMbica || method == Method::kSubmbica);
  settings.subsample = options.subsample.value_or(method == Method::kSubmbica ? 2 : 1);
  check_range("lateral_bins", settings.lateral_bins, 0, kMaxLateralBins);
  require(settings.subsample >= 1, "subsample must be at least 1, not ", settings.subsample);
  require(method != Method::kFdica || settings.lateral_bins == 0,
          "fdica has no lateral_bins; use the method mbica or submbica");
  require((method != Method::kFdica && method != Method::kMbica) || settings.subsample == 1,
          "subsample needs the method submbica");
  return settings;
}

Plan make_plan(Recording& recording, int sample_rate, const Options& options, Workers& workers) {
  Settings settings = choose_method(options);
  const bool automatic = settings.method == Method::kAuto;
  const int channels = static_cast<int>(recording.usable().size());
  settings.sample_rate = sample_rate;
  settings.channels = recording.usable();
  require_sound(recording.sounding_samples(), sample_rate, kLeastSoundSeconds * sample_rate,
                "use a longer clip");
  require(options.n_sources.value_or(0) <= channels, "n_sources is ", options.n_sources.value_or(0),
          ", but only ", channels, " channels are usable: ", recording.choice().faults,
          "; ask for fewer sources");
  const int sources = settings.n_sources = count_sources(options.n_sources, channels);

  if (automatic) recording.declip(sample_rate, workers);
  settings.window = automatic ? Window::kSine : Window::kHamming;
  if (options.window_length) {
    settings.window_length = *options.window_length;
  } else if (automatic) {
    int length = choose_window(recording, sample_rate, sources, workers);
    if (const auto hop = options.hop_length) {
      length = std::clamp(length, fast_length(2.0 * *hop), kMaxHopsPerWindow * *hop);
    }
    settings.window_length = std::clamp(length, kMinWindowLength, kMaxWindowLength);
  } else {
    settings.window_length = fast_length(kPaperWindowSeconds * sample_rate);
  }
  const int length = settings.window_length;
  const int hop = settings.hop_length = options.hop_length.value_or(length / 4);
  check_range("hop_length", hop, ceil_div(length, kMaxHopsPerWindow), length);
  require_sound(recording.sounding_samples(), sample_rate,
                length + static_cast<double>(sources) * hop,
                "use a longer clip or a shorter window_length");

  Plan plan{
      {},
      (automatic ? calm_frames : sounding_frames)(recording, length, hop),
      {},
      // With less overlap, the inverse would amplify whatever a filter moves to a frame's ends.
      std::min(hop, length / 2),
      sources - (sources == channels)};
  if (automatic && !options.lateral_bins &&
      plan.estimation_frames.size() < kScarceFrames * sources) {
    settings.lateral_bins = 1;
  }
  if (automatic && !options.hop_length) {
    // Sine windows add up at half overlap already, which halves the transforms.
    plan.filter_hop = 2 * hop;
    if (plan.estimation_frames.size() > kPlentyOfFrames * sources) {
      plan.estimation_frames = every(plan.estimation_frames, 2);
    }
  }
  if (automatic && !options.linear) {
    settings.wiener_length = fast_length(kWienerSeconds * sample_rate);
    plan.wiener_frames =
        at_most(sounding_frames(recording, settings.wiener_length, settings.wiener_length / 2),
                kWienerFrames);
  }
  plan.settings = settings;
  return plan;
}

}  // namespace mbica::detail
