#include "methods/fastmnmf.hpp"

#include "base/draws.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

constexpr float kFirstCrossGain = 0.05f;
constexpr float kLeastOutputGain = 1e-6f;  // against one for a source's own output at the start

}  // namespace

Fastmnmf::Fastmnmf(const Spectra& spectra, const Complex* start, const FastmnmfSettings& settings,
                   const Options& options)
    : VectorIca(spectra, spectra.channels, start, options,
                std::size_t{2} * settings.sources *
                    (std::size_t{1} * spectra.frames * settings.components + spectra.channels)),
      settings_(settings),
      bases_(bins_.tiling.tiles(), settings.sources * settings.components),
      gains_(bins_.tiling.tiles(), settings.sources * spectra.channels),
      activations_(std::size_t{1} * spectra.frames * bases_.length()),
      scratch_(workers_.count(),
               std::size_t{1} * spectra.frames * (settings.sources + 2 * spectra.channels)) {
  const int channels = spectra.channels, cycle = std::min(channels, sources());
  Draws draws;
  const auto draw = [&] { return 1 - 0.5f * draws.next(); };
  std::generate(activations_.begin(), activations_.end(), draw);
  for (Lanes& basis : bases_) array_of(basis).setConstant(1.0f / settings.components);
  for (int tile = 0; tile < bins_.tiling.tiles(); ++tile) {
    bins_.kernels.normalise_rows(channels, channels, bins_.demixing(tile));
    for (int i = 0; i < gains_.length(); ++i) {
      const bool own = i / channels % cycle == i % channels % cycle;
      array_of(gains_[tile][i]).setConstant(own ? 1 : kFirstCrossGain);
    }
  }
}

JointModel Fastmnmf::model(int tile, int worker) {
  const std::ptrdiff_t frames = shape().frames;
  Lanes *variances = scratch_[worker], *precisions = variances + sources() * frames;
  return {sources(),    settings_.components, shape().frames,
          bases_[tile], gains_[tile],         activations_.data(),
          variances,    precisions,           precisions + shape().channels * frames};
}

void Fastmnmf::iterate() {
  const std::size_t first_gain = 2 * activations_.size();
  sum_over_bins([&](int tile, int worker, Products products, Lanes* sums) {
    Lanes* gain_sums = sums + first_gain;
    if (!settings_.shared_gains) std::fill_n(gain_sums, 2 * gains_.length(), Lanes{});
    bins_.kernels.joint_project(products, model(tile, worker), bins_.demixing(tile));
    bins_.kernels.joint_fit(products, model(tile, worker), bins_.demixing(tile),
                            settings_.accelerate, sums, gain_sums);
    for (int i = 0; !settings_.shared_gains && i < gains_.length(); ++i) {
      const LaneArray factor = (array_of(gain_sums[2 * i]) / array_of(gain_sums[2 * i + 1])).sqrt();
      array_of(gains_[tile][i]) = (array_of(gains_[tile][i]) * factor).max(kLeastOutputGain);
    }
  });
  update_factors(activations_);
  for (int i = 0; settings_.shared_gains && i < gains_.length(); ++i) {
    const float* sums = &totals_[first_gain + 2 * i];
    const float gain =
        std::max(kLeastOutputGain, gains_[0][i].lane[0] * std::sqrt(sums[0] / sums[1]));
    for (int tile = 0; tile < bins_.tiling.tiles(); ++tile)
      array_of(gains_[tile][i]).setConstant(gain);
  }
}

void Fastmnmf::write_images(const Spectra& spectra, int microphone, Complex* images) {
  const Tiling& tiling = bins_.tiling;
  const int channels = shape().channels;
  const std::ptrdiff_t frames = shape().frames;
  Rows<Lanes> rows(workers_.count(), 2 * frames * (2 * channels + sources()));
  workers_.run(
      {tiling.tiles(), [&](int tile, int worker) {
         Lanes *samples = rows[worker], *outputs = samples + 2 * frames * channels,
               *found = outputs + 2 * frames * channels;
         gather(bins_.kernels, spectra, select_bins(0, 1), tiling, tile, samples);
         const Lanes* demixing = bins_.channel_demixing(tile, worker);
         for (std::ptrdiff_t at = 0; at < 2 * frames * channels; at += 2 * channels)
           bins_.kernels.multiply(demixing, samples + at, channels, channels, 1, outputs + at);
         bins_.kernels.joint_images(model(tile, worker), channels, outputs, bins_.demixing(tile),
                                    bins_.colouring(tile) + 2 * microphone * channels, found);
         for (std::ptrdiff_t t = 0; t < frames; ++t) {
           for (int lane = 0; lane < tiling.real_lanes(tile); ++lane) {
             for (int n = 0; n < sources(); ++n)
               images[(t * spectra.bins + tiling.bin(tile, lane)) * sources() + n] =
                   complex_at(found + 2 * t * sources(), n, lane);
           }
         }
       }});
}

}  // namespace mbica::detail
