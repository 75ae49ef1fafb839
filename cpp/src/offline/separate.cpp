// The driver for programs without Python. python/mbica/_arrays/separate.py is its twin.
#include "mbica/separate.hpp"

#include "base/refusals.hpp"
#include "dsp/stft.hpp"
#include "offline/requests.hpp"
#include "offline/separation.hpp"

namespace mbica {
namespace {

using namespace detail;

void run_passes(Separation& separation, Workers& workers) {
  const Recording& recording = separation.recording();
  for (const Pass& pass : separation.plan().passes) {
    Stage& stage = separation.begin(pass);
    Stft stft(separation.inputs(), recording.samples(), pass.window, pass.length, pass.hop,
              workers);
    stft.visit(pass.observed, [&](auto... frame) { stage.observe(frame...); });
    stage.fit(static_cast<int>(pass.observed.size()), workers);
    const int rows = stage.outputs().sources * static_cast<int>(recording.usable().size());
    stft.filter([&](auto... frame) { stage.apply(frame...); }, rows,
                separation.outputs(stage.outputs()));
    separation.end();
  }
}

}  // namespace

Result separate(Input mixture, int sample_rate, const Options& options) {
  Workers workers(options, mixture.samples() * mixture.channels());
  Separation separation(mixture, sample_rate, options, workers);
  run_passes(separation, workers);
  const Settings& settings = separation.plan().settings;
  Result result{
      settings, mixture.samples(), mixture.channels(), {}, {}, separation.recording().choice.notes};
  const std::size_t signals = separation.sources() * result.channels;
  result.images.resize(signals * result.samples);
  result.demixing.resize(signals * (settings.window_length / 2 + 1));
  separation.write(result.images.data(), result.demixing.data());
  return result;
}

Settings separate(Input mixture, int sample_rate, Output sources, Options options) {
  require(!sources.is_null() && sources.samples() == mixture.samples(), Cause::kFormat,
          "the output must be as long as the mixture");
  require(options.n_sources.value_or(sources.channels()) == sources.channels(), Cause::kFormat,
          "the output must have one channel for each of {n_sources}");
  options.n_sources = sources.channels();
  const Result result = separate(mixture, sample_rate, options);
  const Input found = result.sources();
  for (int n = 0; n < found.channels(); ++n) {
    for (std::size_t i = 0; i < found.samples(); ++i) sources(i, n) = found(i, n);
  }
  return result.settings;
}

Matrices estimate_matrices(Spectra spectra, int sample_rate, const Options& options) {
  check_spectra(spectra);
  check_sample_rate(sample_rate);
  Settings settings = choose_method(options);
  settings.sample_rate = sample_rate;
  settings.n_sources = one_per_channel_unless(options.n_sources, spectra.channels);
  Workers workers(options, std::size_t{1} * spectra.frames * spectra.bins);
  return find_matrices(spectra, settings, workers);
}

}  // namespace mbica
