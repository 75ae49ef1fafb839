#include "methods/demixing.hpp"

#include "base/refusals.hpp"
#include "methods/paper_ica.hpp"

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

// Every output is a source.
SharedOutputs one_each(Matrices outputs) {
  Shares shares = whole_shares(outputs.bins, outputs.sources, count_up(outputs.sources));
  return {std::move(outputs), std::move(shares)};
}

LinearFilters as_filters(std::shared_ptr<const SharedOutputs> model) {
  return [model](int source, int microphone, int channel, std::complex<float>* gains) {
    const auto& [outputs, shares] = *model;
    const auto bins = [count = outputs.bins](auto* first) {
      return Eigen::ArrayXcf::Map(first, count);
    };
    for (int j = 0; j < outputs.sources; ++j) {
      bins(gains) += bins(&outputs.mixing(0, microphone, j)) *
                     bins(&outputs.demixing(0, j, channel)) *
                     shares.col(source * outputs.sources + j).head(outputs.bins);
    }
  };
}

}  // namespace

Matrices find_matrices(const Spectra& spectra, const Settings& settings, Workers& workers) {
  if (settings.method == Method::kAuto)
    return std::move(run_pairwise_ica(spectra, settings, {}, workers)->matrices());
  return paper_ica(spectra, settings.n_sources,
                   select_bins(settings.lateral_bins, settings.subsample), workers);
}

void check_spectra(const Spectra& spectra) {
  check_channels(spectra.channels);
  check_range("the number of bins", spectra.bins, 1, kMaxWindowLength / 2 + 1);
  require(spectra.data && spectra.frames >= 1, Cause::kTooShort, "the spectra have no frames");
}

StageOutputs linear_outputs(int sources, int channels) {
  return {sources, sources < channels, std::min(sources, std::max(1, channels - 1))};
}

Demixing::Demixing(const Settings& settings, CountRange count, int frames, const IcaTuning& tuning,
                   LinearFilters& filters)
    : kernels_(choose_kernels()),
      settings_(settings),
      count_(count),
      tuning_(tuning),
      frames_(frames, static_cast<int>(settings.channels.size()), settings.window_length / 2 + 1),
      filters_(filters) {}

Demixing::Demixing(Matrices matrices, LinearFilters& filters) : Demixing({}, {}, 0, {}, filters) {
  model_ = std::make_shared<SharedOutputs>(one_each(std::move(matrices)));
  filters_ = as_filters(model_);
}

void Demixing::observe(int slot, Frame frame, int) { frames_.keep(slot, frame); }

void Demixing::fit(int slots, Workers& workers) {
  const Spectra spectra = frames_.first(slots);
  model_ = std::make_shared<SharedOutputs>(
      settings_.method == Method::kAuto ? find_sources(spectra, workers)
                                        : one_each(find_matrices(spectra, settings_, workers)));
  frames_.release();
  filters_ = as_filters(model_);
}

// Outputs to spare soak up noise, so the count is decided after the estimate, even if it is known.
SharedOutputs Demixing::find_sources(const Spectra& spectra, Workers& workers) const {
  const auto ica = run_pairwise_ica(spectra, settings_, tuning_, workers);
  // The count looks for onsets between frames that lie a quarter of a window apart.
  const int step = std::max(1, settings_.window_length / (4 * settings_.hop_length));
  Spectra spaced = spectra;
  spaced.frames = ceil_div(spectra.frames, step);
  spaced.frame_stride *= step;
  const auto choose = [&](CountRange count) {
    return dominant_outputs(spaced, ica->matrices(), settings_.sample_rate, count);
  };
  const int outputs = settings_.n_sources;
  std::vector<int> owned = count_.least < outputs ? choose(count_) : count_up(outputs);
  // Noise gives alignment little to hold on to, and a second round mends more of that.
  if (static_cast<int>(owned.size()) < outputs && tuning_.refine_again) {
    workers.run(ica->refining_steps());
    CountRange no_more = count_;
    no_more.most = static_cast<int>(owned.size());
    owned = choose(no_more);
  }
  if (owned.size() == 1 && tuning_.reclaim) workers.run(ica->reclaiming_steps(owned[0]));
  Ownership ownership(*ica, std::move(owned));
  if (tuning_.share_outputs) workers.run(ownership.steps());
  return {std::move(ica->matrices()), std::move(ownership.shares())};
}

StageOutputs Demixing::outputs() const {
  return linear_outputs(model_->sources(), model_->outputs.channels);
}

void Demixing::apply(int, Frame frame, OutputFrame images, int) {
  const auto& [outputs, shares] = *model_;
  kernels_.linear_images({outputs.bins,
                          outputs.channels,
                          outputs.sources,
                          this->outputs().written,
                          floats(outputs.demixing_data.data()),
                          floats(outputs.mixing_data.data()),
                          {shares.data(), shares.rows()}},
                         floats(frame), floats(images));
}

}  // namespace mbica::detail
