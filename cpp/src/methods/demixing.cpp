#include "methods/demixing.hpp"

#include "base/refusals.hpp"
#include "methods/paper_ica.hpp"
#include "talkers/dominance.hpp"

namespace mbica::detail {

namespace {

std::unique_ptr<PairwiseIca> run_pairwise_ica(const Spectra& spectra, const Settings& settings,
                                              const IcaTuning& tuning, Workers& workers) {
  const float bin_width_hz = 0.5f * settings.sample_rate / std::max(1, spectra.bins - 1);
  auto ica = std::make_unique<PairwiseIca>(
      Shape{spectra.frames, spectra.bins, spectra.channels, settings.n_sources}, bin_width_hz,
      select_bins(settings.lateral_bins, settings.subsample), workers.count(), tuning);
  ica->load(spectra);
  workers.run(ica->steps());
  return ica;
}

Matrices only(const std::vector<int>& outputs, const Matrices& matrices) {
  Matrices kept(matrices.bins, static_cast<int>(outputs.size()), matrices.channels);
  const std::size_t size = kept.index(0, 1, 0);
  for (std::size_t n = 0; n < outputs.size(); ++n) {
    std::copy_n(&matrices.demixing_data[outputs[n] * size], size, &kept.demixing_data[n * size]);
    std::copy_n(&matrices.mixing_data[outputs[n] * size], size, &kept.mixing_data[n * size]);
  }
  return kept;
}

}  // namespace

Matrices find_matrices(const Spectra& spectra, const Settings& settings, Workers& workers) {
  if (settings.method == Method::kAuto)
    return std::move(run_pairwise_ica(spectra, settings, {}, workers)->matrices());
  return paper_ica(spectra, settings.n_sources,
                   select_bins(settings.lateral_bins, settings.subsample), workers);
}

LinearFilters as_filters(Matrices matrices) {
  return [matrices = std::move(matrices)](int source, int microphone, int channel,
                                          std::complex<float>* gains) {
    const auto bins = [&](auto* first) { return Eigen::ArrayXcf::Map(first, matrices.bins); };
    bins(gains) += bins(&matrices.mixing(0, microphone, source)) *
                   bins(&matrices.demixing(0, source, channel));
  };
}

void check_spectra(const Spectra& spectra) {
  check_channels(spectra.channels);
  check_range("the number of bins", spectra.bins, 1, kMaxWindowLength / 2 + 1);
  require(spectra.data && spectra.frames >= 1, Cause::kTooShort, "the spectra have no frames");
}

Demixing::Demixing(const Settings& settings, CountRange count, int frames, const IcaTuning& tuning,
                   LinearFilters& filters)
    : kernels_(choose_kernels()),
      settings_(settings),
      count_(count),
      tuning_(tuning),
      frames_(frames, static_cast<int>(settings.channels.size()), settings.window_length / 2 + 1),
      filters_(filters) {}

void Demixing::observe(int slot, Frame frame, int) { frames_.keep(slot, frame); }

void Demixing::fit(int slots, Workers& workers) {
  const Spectra spectra = frames_.first(slots);
  matrices_ = settings_.method == Method::kAuto ? find_sources(spectra, workers)
                                                : find_matrices(spectra, settings_, workers);
  frames_.release();
  filters_ = as_filters(matrices_);
}

// Outputs to spare soak up noise, so the count is decided after the estimate, even if it is known.
Matrices Demixing::find_sources(const Spectra& spectra, Workers& workers) const {
  const auto ica = run_pairwise_ica(spectra, settings_, tuning_, workers);
  // The count looks for onsets between frames that lie a quarter of a window apart.
  const int step = std::max(1, settings_.window_length / (4 * settings_.hop_length));
  Spectra spaced = spectra;
  spaced.frames = ceil_div(spectra.frames, step);
  spaced.frame_stride *= step;
  const auto choose = [&] {
    return dominant_outputs(spaced, ica->matrices(), settings_.sample_rate, count_);
  };
  if (count_.least == settings_.n_sources ||
      static_cast<int>(choose().size()) == settings_.n_sources)
    return std::move(ica->matrices());
  // Noise gives alignment little to hold on to, and a second round mends more of that.
  if (tuning_.refine_again) workers.run(ica->refining_steps());
  return only(choose(), ica->matrices());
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
