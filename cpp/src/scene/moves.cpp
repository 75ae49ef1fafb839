#include "scene/moves.hpp"

#include "bins/bin_matrices.hpp"
#include "dsp/lanes.hpp"
#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

constexpr double kWindowSeconds = 0.384;
constexpr double kSampledFromHz = 200, kSampledToHz = 1990;
constexpr int kSampledBins = 8 * kLanes;  // spread over that band; neighbours would say the same
constexpr std::size_t kComparedChannels = 4;
constexpr int kSpanRounds = 5;
// Of two fits over one, in log-likelihood for each value.
constexpr float kLeastImprovement = 0.065f;
constexpr float kPowerFloor = 1e-3f;  // against whitened outputs near one

struct Span {
  int first, count;
};

// ICA in a few bins of any span of frames. All spans share a whitening, so their fits compare.
class SpanFits {
 public:
  explicit SpanFits(const Spectra& spectra)
      : bins_({spectra.frames, kSampledBins, spectra.channels, spectra.channels}, spectra.channels,
              select_bins(0, 1), 1),
        products_(bins_.tiling.tiles(), bins_.product_lanes()),
        size_(spectra.channels) {
    for (int tile = 0; tile < bins_.tiling.tiles(); ++tile)
      bins_.whiten(spectra, tile, 0, products_[tile]);
  }

  // Each judged frame's negative log-likelihood, per output and bin. It ignores order and scale.
  Eigen::ArrayXf misfit(Span fitted, Span judged) {
    Eigen::ArrayXf total = Eigen::ArrayXf::Zero(judged.count);
    std::vector<Lanes> lanes(size_ * judged.count);
    for (int tile = 0; tile < bins_.tiling.tiles(); ++tile) {
      const auto columns = [&](Span span) {
        return some_of({products_[tile], bins_.shape.frames, size_}, span.first, span.count);
      };
      bins_.start_from_identity(tile);
      for (int round = 0; round < kSpanRounds; ++round)
        bins_.kernels.laplace_round(columns(fitted), bins_.demixing(tile));
      std::fill(lanes.begin(), lanes.end(), Lanes{});
      bins_.kernels.add_powers(columns(judged), size_, bins_.demixing(tile), lanes.data());
      const auto outputs = Eigen::ArrayXXf::Map(lanes[0].lane, kLanes * judged.count, size_);
      const Eigen::ArrayXf logs = (outputs + kPowerFloor).rowwise().prod().log();
      const Eigen::ArrayXf sounds = (outputs.rowwise().sum() > kPowerFloor).cast<float>();
      const LaneArray volume = log_volume(bins_.demixing(tile));
      total += ((logs.reshaped(kLanes, judged.count).colwise() - volume) *
                sounds.reshaped(kLanes, judged.count))
                   .colwise()
                   .sum();
    }
    return total / (size_ * kSampledBins);
  }

 private:
  // The logarithm of the squared determinant.
  LaneArray log_volume(const Lanes* matrix) const {
    Lanes volume;
    bins_.kernels.squared_determinant(matrix, size_, &volume);
    return (array_of(volume) + kPowerFloor * kPowerFloor).log();
  }

  BinMatrices bins_;
  Rows<Lanes> products_;
  int size_;
};

}  // namespace

std::optional<std::int64_t> find_move(Signals signals, std::int64_t samples, const Scene& scene,
                                      int sample_rate, Workers& workers) {
  signals.resize(std::min(signals.size(), kComparedChannels));
  const int length = fft_length(kWindowSeconds * sample_rate), hop = length / 2,
            channels = static_cast<int>(signals.size());
  Starts starts;
  for (std::int64_t start = 0; start + hop + length <= samples; start += hop) {
    if (!scene.in_lull(start + hop)) starts.push_back(start);
  }
  const int frames = static_cast<int>(starts.size()),
            span = static_cast<int>(kStillSeconds * sample_rate / hop);
  if (frames < 2 * span + span / 2 || channels < 2) return {};
  const int first_bin = static_cast<int>(kSampledFromHz * kWindowSeconds),
            step =
                static_cast<int>((kSampledToHz - kSampledFromHz) * kWindowSeconds / kSampledBins);
  Rows<std::complex<float>> spectra(frames, channels * kSampledBins);
  Stft(signals, samples, Window::kSine, length, hop, workers)
      .visit(starts, [&](int t, Frame frame, int) {
        for (int i = 0; i < channels * kSampledBins; ++i)
          spectra[t][i] = frame[i / kSampledBins][first_bin + i % kSampledBins * step];
      });
  SpanFits fits({spectra[0], frames, kSampledBins, channels, spectra.length(), 1, kSampledBins});

  // Between two spans, the likeliest cut is where the frames stop preferring the earlier one's fit.
  for (int first = 0; first + 2 * span < frames; first += span) {
    const Span all{first, std::min(3 * span + span / 2, frames - first)};
    const Eigen::ArrayXf preference =
        fits.misfit({first, span}, all) - fits.misfit({first + all.count - span, span}, all);
    int cut = span;
    float sum = 0, least = 0;
    for (int t = span; t < all.count - span; ++t) {
      if ((sum += preference[t]) < least) least = sum, cut = t + 1;
    }
    // At the very end, it may lie among the fitted frames, where the next round will see it.
    if (cut > 2 * span + span / 4 && first + all.count < frames) continue;
    const Span before{first + cut - span, span}, after{first + cut, span},
        both{before.first, 2 * span};
    const float gain = (fits.misfit(both, both).sum() - fits.misfit(before, before).sum() -
                        fits.misfit(after, after).sum()) /
                       both.count;
    if (gain > kLeastImprovement * (channels - 0.4f)) return starts[after.first] + hop / 2;
  }
  return {};
}

}  // namespace mbica::detail
