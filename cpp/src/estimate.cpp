#include "estimate.hpp"

#include "checks.hpp"
#include "estimator.hpp"
#include "paper.hpp"
#include "plan.hpp"

namespace mbica {
namespace detail {

Matrices estimate(const Spectra& spectra, const Settings& settings, const Selection& selection,
                  Workers& workers, const Recipe& recipe) {
  if (settings.method != Method::kAuto) {
    return estimate_as_in_paper(spectra, settings.n_sources, selection, workers);
  }
  const float bin_width_hz = 0.5f * settings.sample_rate / std::max(1, spectra.bins - 1);
  Estimator estimator({spectra.frames, spectra.bins, spectra.channels, settings.n_sources},
                      bin_width_hz, selection, workers.count(), recipe);
  estimator.load(spectra);
  workers.run(estimator.steps());
  return std::move(estimator.matrices());
}

void check_spectra(const Spectra& spectra) {
  check_channels(spectra.channels);
  check_range("the number of bins", spectra.bins, 1, kMaxWindowLength / 2 + 1);
  require(spectra.data && spectra.frames >= 1, "the spectra have no frames");
}

}  // namespace detail

Matrices estimate_matrices(Spectra spectra, int sample_rate, const Options& options) {
  detail::check_spectra(spectra);
  detail::check_sample_rate(sample_rate);
  Settings settings = detail::choose_method(options);
  settings.sample_rate = sample_rate;
  settings.n_sources = detail::count_sources(options.n_sources, spectra.channels);
  detail::Workers workers(options, std::size_t{1} * spectra.frames * spectra.bins);
  return detail::estimate(spectra, settings,
                          detail::select_bins(settings.lateral_bins, settings.subsample), workers);
}

}  // namespace mbica
