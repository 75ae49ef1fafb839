#include "methods/demixing.hpp"

#include "base/refusals.hpp"
#include "methods/paper_ica.hpp"

namespace mbica::detail {

Matrices find_matrices(const Spectra& spectra, const Settings& settings, Workers& workers,
                       const IcaTuning& tuning) {
  const Selection selection = select_bins(settings.lateral_bins, settings.subsample);
  if (settings.method != Method::kAuto)
    return paper_ica(spectra, settings.n_sources, selection, workers);
  const float bin_width_hz = 0.5f * settings.sample_rate / std::max(1, spectra.bins - 1);
  PairwiseIca ica({spectra.frames, spectra.bins, spectra.channels, settings.n_sources},
                  bin_width_hz, selection, workers.count(), tuning);
  ica.load(spectra);
  workers.run(ica.steps());
  return std::move(ica.matrices());
}

void check_spectra(const Spectra& spectra) {
  check_channels(spectra.channels);
  check_range("the number of bins", spectra.bins, 1, kMaxWindowLength / 2 + 1);
  require(spectra.data && spectra.frames >= 1, Cause::kTooShort, "the spectra have no frames");
}

Demixing::Demixing(const Settings& settings, int frames, const IcaTuning& tuning,
                   Matrices& matrices)
    : kernels_(choose_kernels()),
      settings_(settings),
      tuning_(tuning),
      frames_(frames, settings.channels.size() * (settings.window_length / 2 + 1)),
      matrices_(matrices) {
  matrices_ = {settings.window_length / 2 + 1, 0, static_cast<int>(settings.channels.size())};
}

void Demixing::observe(int slot, Frame frame, int) {
  for (int m = 0; m < matrices_.channels; ++m)
    std::copy_n(frame[m], matrices_.bins, frames_[slot] + m * matrices_.bins);
}

void Demixing::fit(int slots, Workers& workers) {
  const Spectra spectra{frames_[0],       slots, matrices_.bins, matrices_.channels,
                        frames_.length(), 1,     matrices_.bins};
  matrices_ = find_matrices(spectra, settings_, workers, tuning_);
  frames_ = {};
}

StageOutputs Demixing::outputs() const {
  return {matrices_.sources, matrices_.sources < matrices_.channels};
}

// The minimal distortion principle: an image is a source times its mixing column.
void Demixing::apply(int, Frame frame, OutputFrame images, int) {
  const int channels = matrices_.channels;
  for (int n = 0; n < matrices_.sources; ++n) {
    kernels_.linear_image(floats(frame), floats(&matrices_.demixing(0, n, 0)),
                          floats(&matrices_.mixing(0, 0, n)), channels, matrices_.bins,
                          floats(OutputFrame{images[n * channels], images.stride}));
  }
}

}  // namespace mbica::detail
