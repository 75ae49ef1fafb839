#include "methods/direction_mixture.hpp"

#include "align/band_alignment.hpp"
#include "dsp/lanes.hpp"
#include "methods/level_fits.hpp"

namespace mbica::detail {
namespace {

constexpr int kPartialSums = 8;         // and so the most threads that a round can use
constexpr float kQuietShare = 0.07f;    // of the frames
constexpr float kMostQuietPower = 2;    // against the geometric mean of the quiet frames
constexpr float kNoiseActivity = 0.2f;  // outside the quiet frames
constexpr float kPauseActivity = 0.25f;
// The guide is often late for a short answer, so it counts as a weak likelihood, with a floor.
constexpr float kGuideWeight = 0.2f, kUnforeseen = 0.05f;
constexpr float kNextSpanWeight = 0.3f;
constexpr int kGuidedRounds = 4;
// With everybody at once.
constexpr int kFirstRounds = 12, kPasses = 2, kLoneRounds = 8, kLastRounds = 8;
constexpr float kLocalShare = 0.7f, kSignatureLength = 0.3f;
constexpr float kBlindNoiseShare = 0.15f;  // even the quietest frames are mostly speech
constexpr float kLeastPrior = 1e-3f;
constexpr float kSilentPower = 1e-9f;  // whitened columns lie near one

[[gnu::always_inline]] inline LaneArray power_of(Products products, int frame) {
  LaneArray power = LaneArray::Zero();
  for (int m = 0; m < products.size; ++m)
    power += array_of(products.data[(frame * products.size + m) * products.size + m]);
  return power;
}

}  // namespace

DirectionMixture::DirectionMixture(const Spectra& spectra, int sources, int spans,
                                   float bin_width_hz, Workers& workers)
    : workers_(workers),
      bins_({spectra.frames, spectra.bins, spectra.channels, spectra.channels}, spectra.channels,
            select_bins(0, 1), workers.count()),
      kernels_(bins_.kernels),
      frames_(spectra.frames),
      span_frames_(ceil_div(frames_, spans)),
      sources_(sources),
      classes_(sources + 1),
      bin_width_hz_(bin_width_hz),
      products_(bins_.tiling.tiles(), bins_.product_lanes()),
      shapes_(bins_.tiling.tiles(), this->spans() * classes_ * spectra.channels * spectra.channels),
      scaled_(bins_.tiling.tiles(), shapes_.length()),
      noise_(bins_.tiling.tiles(), spectra.channels * spectra.channels),
      posteriors_(workers.count(), classes_ * frames_),
      weights_(workers.count(), classes_ * frames_),
      sums_(workers.count(), shapes_.length()),
      bias_(Eigen::ArrayXXf::Ones(frames_, classes_)),
      priors_(classes_ * frames_) {
  workers.run({bins_.tiling.tiles(), [&](int tile, int worker) {
                 bins_.whiten(spectra, tile, worker, products_[tile]);
               }});
  find_quiet_frames();
}

// The pauses between turns show the noise.
void DirectionMixture::find_quiet_frames() {
  Eigen::ArrayXf levels = Eigen::ArrayXf::Zero(frames_);
  for (int tile = 0; tile < bins_.tiling.tiles(); tile += 4) {
    for (int t = 0; t < frames_; ++t) levels[t] += power_of(products(tile), t).sqrt().sqrt().sum();
  }
  Eigen::ArrayXf sorted = levels;
  const auto nth = sorted.begin() + std::max(static_cast<int>(kQuietShare * frames_),
                                             std::min(frames_ / 8, 2 * bins_.shape.channels));
  std::nth_element(sorted.begin(), nth, sorted.end());
  quiet_ = (levels <= *nth).cast<float>();
}

void DirectionMixture::measure_noise(const Eigen::ArrayXf& pauses) {
  const int entries = static_cast<int>(noise_.length());
  std::vector<int> frames;
  for (int t = 0; t < frames_; ++t) {
    if (pauses[t] > 0) frames.push_back(t);
  }
  const auto count = static_cast<float>(frames.size());
  std::fill(noise_.begin(), noise_.end(), Lanes{});
  for (int tile = 0; tile < bins_.tiling.tiles(); ++tile) {
    // A frame that is quiet overall may still hold a talker in a few bins.
    LaneArray most = LaneArray::Zero();
    for (const int t : frames) most += (power_of(products(tile), t) + kSilentPower).log();
    most = kMostQuietPower * (most / count).exp();
    for (const int t : frames) {
      const LaneArray weight =
          (most / (power_of(products(tile), t) + kSilentPower)).min(1.0f) / count;
      for (int i = 0; i < entries; ++i)
        array_of(noise_[tile][i]) += weight * array_of(products_[tile][t * entries + i]);
    }
  }
}

// Without pauses, the quiet frames may be soft speech. Noise has much the same level in all of
// them.
void DirectionMixture::discount_unsteady_noise() {
  constexpr float kSteadyLogRatio = 0.35f;  // of a mean power to its geometric mean
  const int tiles = bins_.tiling.tiles();
  LaneArray log_ratio = LaneArray::Zero();
  for (int tile = 0; tile < tiles; ++tile) {
    LaneArray sum = LaneArray::Zero(), logs = sum;
    for (int t = 0; t < frames_; ++t) {
      if (quiet_[t] == 0) continue;
      const LaneArray power = power_of(products(tile), t) + kSilentPower;
      sum += power;
      logs += power.log();
    }
    log_ratio += ((sum / quiet_.sum()).log() - logs / quiet_.sum()) / tiles;
  }
  const LaneArray share = (-8 * (log_ratio - kSteadyLogRatio).max(0.0f)).exp().max(1e-2f);
  for (Lanes& noise : noise_) array_of(noise) *= share;
}

Products DirectionMixture::products(int tile, int span) const {
  const int first = span * span_frames_, size = bins_.shape.channels;
  return {products_[tile] + first * size * size, std::min(span_frames_, frames_ - first), size};
}

MixtureModel DirectionMixture::model(int tile, int span) {
  const auto first = span * classes_ * noise_.length();
  return {classes_, shapes_[tile] + first, scaled_[tile] + first};
}

// Into the worker's posteriors and weights: [class][frame of the span].
void DirectionMixture::classify(int tile, int span, int worker) {
  kernels_.classify_columns(products(tile, span), model(tile, span), &priors_[span * span_frames_],
                            frames_, posteriors_[worker], weights_[worker]);
}

void DirectionMixture::sum_span(int tile, int span, int worker) {
  const int count = products(tile, span).columns;
  for (int k = 0; level_fits_.length() > 0 && k < sources_; ++k) {
    Eigen::ArrayXf::Map(weights_[worker][k * count].lane, count * kLanes) *= Eigen::ArrayXf::Map(
        level_fits_[tile][k * frames_ + span * span_frames_].lane, count * kLanes);
  }
  kernels_.sum_shapes(products(tile, span), weights_[worker], classes_,
                      sums_[worker] + span * classes_ * noise_.length());
}

// Each span learns most from its own frames, less from those nearby, and a little from all.
void DirectionMixture::settle_spans(int tile, int worker) {
  // A larger matrix needs more frames.
  const float far = std::pow(static_cast<float>(bins_.shape.channels), 1.5f) * classes_ / frames_;
  std::fill_n(shapes_[tile], shapes_.length(), Lanes{});
  const Eigen::MatrixXf weights =
      Eigen::MatrixXf::NullaryExpr(spans(), spans(), [&](Eigen::Index a, Eigen::Index b) {
        return (far + std::pow(kNextSpanWeight, static_cast<float>(std::abs(a - b)))) *
               products(tile, static_cast<int>(a)).columns / span_frames_;
      });
  kernels_.add_product(weights.data(), spans(), spans(), sums_[worker]->lane,
                       static_cast<int>(shapes_.length() / spans() * kLanes), shapes_[tile]->lane);
  for (int span = 0; span < spans(); ++span)
    kernels_.settle_shapes(bins_.shape.channels, model(tile, span));
}

// Both are (frames x classes).
void DirectionMixture::start_from(const Eigen::ArrayXXf& weights, const Eigen::ArrayXXf& priors) {
  for (int i = 0; i < priors.size(); ++i)
    array_of(priors_[i])
        .setConstant((priors(i) / priors.row(i % frames_).sum() + kLeastPrior) *
                     is_used(i / frames_));
  workers_.run({bins_.tiling.tiles(), [&](int tile, int worker) {
                  for (int span = 0; span < spans(); ++span) {
                    const Products own = products(tile, span);
                    for (int t = 0; t < own.columns; ++t) {
                      const LaneArray unit = (power_of(own, t) + kSilentPower).inverse();
                      for (int k = 0; k < classes_; ++k)
                        array_of(weights_[worker][k * own.columns + t]) =
                            weights(span * span_frames_ + t, k) * unit;
                    }
                    sum_span(tile, span, worker);
                  }
                  settle_spans(tile, worker);
                }});
}

// One round of expectation-maximisation. A bin's next priors are the mean posteriors of its lane,
// by `local_share`, and of all bins for the rest.
void DirectionMixture::shared_round(float local_share) {
  const int tiles = bins_.tiling.tiles(), size = classes_ * frames_;
  Rows<Lanes> sums(kPartialSums, size);
  workers_.run({kPartialSums, [&](int job, int worker) {
                  std::fill_n(sums[job], size, Lanes{});
                  for (int tile = job * tiles / kPartialSums;
                       tile < (job + 1) * tiles / kPartialSums; ++tile) {
                    for (int span = 0; span < spans(); ++span) {
                      classify(tile, span, worker);
                      sum_span(tile, span, worker);
                      const int count = products(tile, span).columns;
                      for (int k = 0; k < classes_; ++k)
                        kernels_.add_lanes(posteriors_[worker] + k * count, count,
                                           sums[job] + k * frames_ + span * span_frames_);
                    }
                    settle_spans(tile, worker);
                  }
                }});
  for (int job = 1; job < kPartialSums; ++job) kernels_.add_lanes(sums[job], size, sums[0]);
  LaneArray used;
  for (int lane = 0; lane < kLanes; ++lane) used[lane] = lane * tiles < bins_.shape.bins;
  used /= used.sum();
  for (int i = 0; i < size; ++i) {
    const LaneArray local = array_of(sums[0][i]) / tiles;
    array_of(priors_[i]) =
        bias_(i) * (local_share * local + (1 - local_share) * (local * used).sum() + kLeastPrior) *
        is_used(i / frames_);
  }
}

// The whitened mixture has unit covariance, so a source's least-squares filter is its own.
LinearFilters DirectionMixture::linear_filters() {
  const int size = bins_.shape.channels, entries = size * size;
  const auto filters = std::make_shared<Rows<Lanes>>(bins_.tiling.tiles(), 2 * sources_ * entries);
  workers_.run({bins_.tiling.tiles(), [&](int tile, int worker) {
                  std::vector<Lanes> masks(sources_ * frames_);
                  for (int span = 0; span < spans(); ++span) {
                    classify(tile, span, worker);
                    const int count = products(tile, span).columns;
                    for (int k = 0; k < sources_; ++k)
                      std::copy_n(posteriors_[worker] + k * count, count,
                                  &masks[k * frames_ + span * span_frames_]);
                  }
                  for (int k = 0; k < sources_; ++k) {
                    kernels_.masked_filter(products(tile), &masks[k * frames_],
                                           bins_.colouring(tile), bins_.whitener(tile),
                                           (*filters)[tile] + 2 * k * entries);
                  }
                }});
  return [filters, size, tiling = bins_.tiling](int source, int microphone, int channel,
                                                std::complex<float>* gains) {
    for (int tile = 0; tile < tiling.tiles(); ++tile) {
      for (int lane = 0; lane < tiling.real_lanes(tile); ++lane) {
        gains[tiling.bin(tile, lane)] +=
            complex_at((*filters)[tile], (source * size + microphone) * size + channel, lane);
      }
    }
  };
}

void DirectionMixture::fit_guided(const Eigen::ArrayXXf& sure, const Eigen::ArrayXXf& possible) {
  const Eigen::ArrayXf talk = possible.rowwise().maxCoeff(),
                       pauses = (talk < kPauseActivity).cast<float>();
  const Eigen::ArrayXf nobody = quiet_.max((1 - talk).square().square());
  measure_noise(quiet_.max(pauses));
  if (2 * pauses.sum() < quiet_.sum()) discount_unsteady_noise();
  Eigen::ArrayXXf weights(frames_, classes_), priors(frames_, classes_);
  weights << sure.cube() + 1e-6f, nobody;
  priors << possible, kNoiseActivity + nobody;
  level_fits_ = fit_levels(bins_, products_, weights.leftCols(sources_), workers_);
  start_from(weights, priors);
  bias_.leftCols(sources_) = (possible + kUnforeseen).pow(kGuideWeight);
  for (int round = 0; round < kGuidedRounds; ++round) shared_round(0);
}

// Freed from the shared weights, each bin finds its own best classes, in any order. They are then
// aligned like the outputs of ICA.
void DirectionMixture::cluster_bins_alone() {
  const Tiling& tiling = bins_.tiling;
  const int channels = bins_.shape.channels, entries = channels * channels;
  AlignmentCues cues;
  cues.signature_length = kSignatureLength;
  BandAlignment alignment(kernels_, bins_.shape.bins, sources_, frames_, bin_width_hz_, cues,
                          workers_.count());
  workers_.run(
      {tiling.tiles(), [&](int tile, int worker) {
         const MixtureModel own{sources_, shapes_[tile], scaled_[tile]};
         Lanes priors[kMostSources], *posteriors = posteriors_[worker];
         for (int k = 0; k < sources_; ++k) array_of(priors[k]).setOnes();
         for (int round = 0; round < kLoneRounds; ++round) {
           kernels_.classify_columns(products(tile), own, priors, 1, posteriors, weights_[worker]);
           kernels_.sum_shapes(products(tile), weights_[worker], sources_, own.shapes);
           kernels_.settle_shapes(channels, own);
           for (int k = 0; k < sources_; ++k) {
             array_of(priors[k]).setConstant(1);
             for (int t = 0; t < frames_; ++t)
               array_of(priors[k]) += array_of(posteriors[k * frames_ + t]);
           }
         }
         kernels_.power_ratios(posteriors, sources_, frames_);
         std::vector<Lanes> directions(2 * channels * sources_), signatures(sources_ * kLanes);
         kernels_.main_directions(own, channels, bins_.colouring(tile), directions.data());
         kernels_.spatial_signatures(directions.data(), channels, sources_, cues.signature_length,
                                     signatures.data());
         alignment.describe(tiling, tile, posteriors, frames_, signatures.data());
       }});
  std::vector<Step> steps;
  alignment.append_steps(steps);
  workers_.run(steps);
  for (int tile = 0; tile < tiling.tiles(); ++tile) {
    for (Lanes* matrices : {shapes_[tile], scaled_[tile]})
      reorder_rows(tiling, tile, alignment.orders(), sources_, entries, matrices);
  }
  for (int i = 0; i < classes_ * frames_; ++i)
    array_of(priors_[i]).setConstant(is_used(i / frames_));
}

void DirectionMixture::fit_blind(const Eigen::ArrayXXf& start) {
  measure_noise(quiet_);
  noise_has_class_ = false;  // there are no pauses to show it
  for (Lanes& noise : noise_) array_of(noise) *= kBlindNoiseShare;
  Eigen::ArrayXXf weights(frames_, classes_);
  weights << start, kNoiseActivity + quiet_;
  weights.colwise() /= weights.rowwise().sum().eval();
  start_from(weights.square().square(), weights);
  for (int round = 0; round < kFirstRounds; ++round) shared_round(0);
  for (int pass = 0; pass < kPasses; ++pass) {
    cluster_bins_alone();
    for (int round = 0; round < kLastRounds; ++round) shared_round(kLocalShare);
  }
}

}  // namespace mbica::detail
