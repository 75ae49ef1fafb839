#include "methods/full_rank.hpp"

#include <Eigen/Dense>

#include "base/draws.hpp"
#include "dsp/lanes.hpp"
#include "methods/direction_mixture.hpp"

namespace mbica::detail {
namespace {

constexpr int kRowSets = 3;
constexpr float kReachSeconds = 0.5f;                         // of a solo, beyond its ends
constexpr float kNearActivity = 0.6f, kFarActivity = 0.002f;  // against 1 within a solo
// The quietest frames hold less than the mean noise. More gains a little SDR, but costs words.
constexpr float kNoiseMargin = 1.2f;
constexpr float kLeastNoise = 1e-8f;  // the whitened mixture has unit power
constexpr float kLoading = 3e-4f;     // no shape, of unit trace, is quite a single direction
constexpr int kVarianceRounds = 5;
// A variance is the mean over a bin and three to each side.
constexpr float kNeighbourWeights[] = {1 / 7.0f, 1 / 7.0f, 1 / 7.0f, 1 / 7.0f};

int row_stride(int bins) { return (ceil_div(bins, kLanes) + 2) * kLanes; }

}  // namespace

FullRank::FullRank(const Settings& settings, int hop, Starts observed, Guide guide, int workers,
                   LinearFilters& filters)
    : kernels_(choose_kernels()),
      sample_rate_(settings.sample_rate),
      length_(settings.window_length),
      hop_(hop),
      observed_(std::move(observed)),
      guide_(std::move(guide)),
      frames_(static_cast<int>(observed_.size()), static_cast<int>(settings.channels.size()),
              length_ / 2 + 1),
      filters_(filters),
      scratch_(workers, kRowSets * kMostClasses * row_stride(length_ / 2 + 1)) {
  model_.bins = length_ / 2 + 1;
  model_.channels = static_cast<int>(settings.channels.size());
  model_.sources = settings.n_sources;
  std::fill(scratch_.begin(), scratch_.end(), 0.0f);
}

void FullRank::observe(int slot, Frame frame, int) { frames_.keep(slot, frame); }

// Certain within a solo. Outside, a talker is likely near their solos, and possible anywhere.
Eigen::ArrayXXf FullRank::guided_activity() const {
  const float reach = kReachSeconds * sample_rate_;
  Eigen::ArrayXXf activity =
      Eigen::ArrayXXf::Constant(observed_.size(), model_.sources, kFarActivity);
  for (const Solo& solo : guide_.solos) {
    for (std::size_t t = 0; t < observed_.size(); ++t) {
      const std::int64_t centre = observed_[t] + length_ / 2;
      const auto distance = static_cast<float>(std::max(solo.start - centre, centre - solo.end));
      float& own = activity(t, solo.place);
      if (distance < 4 * reach)
        own = std::max(own, distance <= 0 ? 1 : kNearActivity * std::exp(-distance / reach));
    }
  }
  return activity;
}

void FullRank::fit(int slots, Workers& workers) {
  DirectionMixture mixture(frames_.first(slots), model_.sources,
                           static_cast<float>(sample_rate_) / length_, workers);
  frames_.release();
  if (guide_.places > 0) {
    mixture.fit_guided(guided_activity());
  } else {
    Draws draws;
    Eigen::ArrayXXf start(slots, model_.sources);
    for (float& weight : start.reshaped()) weight = draws.next();
    mixture.fit_blind(start);
  }
  take_model(mixture);
  filters_ = mixture.linear_filters();
}

// From the tiles' order of bins to the frames' own.
void FullRank::take_model(const DirectionMixture& mixture) {
  const Tiling& tiling = mixture.bins().tiling;
  const int bands = ceil_div(model_.bins, kLanes), entries = model_.channels * model_.channels;
  const auto by_band = [&](int count, auto of_tile) {
    Rows<Lanes> rows(bands, count);
    for (int i = 0; i < bands * kLanes; ++i) {
      const int bin = std::min(i, model_.bins - 1), lane = bin / tiling.tiles();
      const Lanes* from = of_tile(bin % tiling.tiles());
      for (int j = 0; j < count; ++j) rows[i / kLanes][j].lane[i % kLanes] = from[j].lane[lane];
    }
    return rows;
  };
  model_.classes = mixture.classes();
  whitener_ = by_band(2 * entries, [&](int tile) { return mixture.bins().whitener(tile); });
  colouring_ = by_band(2 * entries, [&](int tile) { return mixture.bins().colouring(tile); });
  shapes_ = by_band(model_.classes * entries, [&](int tile) { return mixture.shapes(tile); });
  scaled_ = by_band(model_.classes * entries, [&](int tile) { return mixture.scaled(tile); });
  noise_ = by_band(entries, [&](int tile) { return mixture.noise(tile); });
  for (int band = 0; band < bands; ++band) {
    for (int i = 0; i < entries; ++i) array_of(noise_[band][i]) *= kNoiseMargin;
    for (int m = 0; m < entries; m += model_.channels + 1) {
      array_of(noise_[band][m]) += kLeastNoise;
      for (int k = 0; k < model_.classes; ++k) array_of(shapes_[band][k * entries + m]) += kLoading;
    }
  }
  model_.whitener = whitener_[0];
  model_.colouring = colouring_[0];
  model_.noise = noise_[0];
  model_.shapes = shapes_[0];
  model_.scaled = scaled_[0];
  lane_bins_ = tiling.tiles();
  for (std::size_t t = 0; t < observed_.size(); ++t) {
    for (int k = 0; k < model_.classes; ++k)
      priors_.push_back(mixture.prior(k, static_cast<int>(t)));
  }
}

void FullRank::apply(int index, Frame frame, OutputFrame images, int worker) {
  const std::int64_t start = std::int64_t{index + 1} * hop_ - length_;
  const auto slot =
      std::lower_bound(observed_.begin(), observed_.end() - 1, start) - observed_.begin();
  const int stride = row_stride(model_.bins);
  const auto rows = [&](int set) {
    return scratch_[worker] + set * kMostClasses * stride + kLanes;
  };
  for (int k = 0; k < model_.classes; ++k) {
    for (int first = 0; first < model_.bins; first += lane_bins_) {
      std::fill_n(rows(0) + k * stride + first, std::min(lane_bins_, model_.bins - first),
                  priors_[slot * model_.classes + k].lane[first / lane_bins_]);
    }
  }
  VarianceRows now{rows(1), stride, kNeighbourWeights}, next{rows(2), stride, kNeighbourWeights};
  kernels_.first_variances(model_, floats(frame), rows(0), now);
  for (int round = 0; round < kVarianceRounds; ++round) {
    kernels_.improve_variances(model_, floats(frame), now, next);
    std::swap(now, next);
  }
  kernels_.full_rank_images(model_, floats(frame), now, floats(images));
}

}  // namespace mbica::detail
