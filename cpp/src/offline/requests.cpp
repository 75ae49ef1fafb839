#include "offline/requests.hpp"

#include <set>

#include "base/buffer.hpp"
#include "base/refusals.hpp"
#include "scene/memory.hpp"

namespace mbica::detail {

void require_sound(double samples, int sample_rate, double needed_samples, const char* remedy) {
  require(samples >= needed_samples, Cause::kTooShort, "the recording is too short: it holds ",
          samples / sample_rate, " s of sound, and at least ", needed_samples / sample_rate,
          " s are needed; ", remedy);
}

void check_options(const Options& options) {
  if (options.n_sources)
    check_range("{n_sources}", *options.n_sources, options.method == Method::kAuto ? 1 : 2,
                kMaxSources);
  if (options.window_length) {
    check_range("{window_length}", *options.window_length, kMinWindowLength, kMaxWindowLength);
  }
  if (options.hop_length) {
    const int least = ceil_div(options.window_length.value_or(1), kMaxHopsPerWindow);
    check_range("{hop_length}", *options.hop_length, least,
                options.window_length.value_or(kMaxWindowLength));
  }
  check_threads(options.threads);
  const std::set<int> distinct(options.channels.begin(), options.channels.end());
  require(distinct.size() != 1, Cause::kOption, "{channels} must name at least two microphones");
  choose_method(options);
  for (const auto& [source, start_s, end_s] : options.turns) {
    check_range("a source in {turns}", source, 0, options.n_sources.value_or(kMaxSources) - 1);
    require(std::isfinite(start_s) && start_s <= end_s, Cause::kOption,
            "one of the {turns} runs from ", start_s, " to ", end_s, " s");
  }
  require(options.method == Method::kAuto || !has_numbers(options), Cause::kOption,
          "{turns} and {talkers} need the method auto");
  require(options.turns.empty() || !options.talkers, Cause::kOption,
          "{turns} and {talkers} both number the sources; give one");
  require(options.shadows.empty() || !options.dereverb, Cause::kOption,
          "{shadows} cannot follow {dereverb}");
  if (options.talkers) {
    check_talkers(*options.talkers, static_cast<int>(options.talkers->levels.size()));
    require(options.n_sources.value_or(kMaxSources) >= options.talkers->count, Cause::kOption,
            "{n_sources} is less than the ", options.talkers->count, " {talkers} that are known");
  }
}

void check_format(int channels, int sample_rate, const Options& options) {
  check_options(options);
  check_channels(channels);
  check_sample_rate(sample_rate);
  for (const int channel : options.channels) {
    require(0 <= channel && channel < channels, Cause::kOption,
            "{channels} names one that the recording does not have: it has ", channels);
  }
  if (options.talkers) check_talkers(*options.talkers, channels);
  if (options.n_sources && options.method != Method::kAuto)
    one_per_channel_unless(options.n_sources, channels);
}

Settings choose_method(const Options& options) {
  Settings settings;
  const Method method = settings.method = options.method;
  settings.lateral_bins =
      options.lateral_bins.value_or(method == Method::kMbica || method == Method::kSubmbica);
  settings.subsample = options.subsample.value_or(method == Method::kSubmbica ? 2 : 1);
  check_range("{lateral_bins}", settings.lateral_bins, 0, kMaxLateralBins);
  require(settings.subsample >= 1, Cause::kOption, "{subsample} must be at least 1, not ",
          settings.subsample);
  require(method != Method::kFdica || settings.lateral_bins == 0, Cause::kOption,
          "fdica has no {lateral_bins}; use the method mbica or submbica");
  require((method != Method::kFdica && method != Method::kMbica) || settings.subsample == 1,
          Cause::kOption, "{subsample} needs the method submbica");
  return settings;
}

}  // namespace mbica::detail
