#include "methods/direction_mixture.hpp"

#include "align/band_alignment.hpp"
#include "bins/bin_matrices.hpp"
#include "bins/whitening.hpp"
#include "methods/dither.hpp"
#include "methods/level_fits.hpp"
#include "methods/pauses.hpp"

namespace mbica::detail {
namespace {

constexpr int kRegions = SpatialModel::kRegions;
constexpr float kNoiseActivity = 0.2f;  // outside the quiet frames
constexpr float kPauseActivity = 0.25f;
// The guide is often late for a short answer, so it counts as a weak likelihood, with a floor.
constexpr float kGuideWeight = 0.2f, kUnforeseen = 0.05f;
constexpr float kSilentShare = 1e-3f;   // of a frame
constexpr float kSlightWeight = 1e-3f;  // against a class's surest frame
constexpr float kNextSpanWeight = 0.3f;
constexpr int kGuidedRounds = 3;
// With everybody at once.
constexpr int kFirstRounds = 12, kPasses = 2, kLoneRounds = 8, kLastRounds = 8;
constexpr float kLocalShare = 0.7f, kSignatureLength = 0.3f;
constexpr float kBlindNoiseShare = 0.15f;  // even the quietest frames are mostly speech

auto floats_of(Lanes* lanes, std::ptrdiff_t count) {
  return Eigen::ArrayXf::MapAligned(lanes->lane, count * kLanes);
}

}  // namespace

DirectionMixture::DirectionMixture(BandedFrames& frames, int sources, int spans, Workers& workers)
    : workers_(workers),
      kernels_(choose_kernels()),
      frames_(frames),
      sources_(sources),
      entries_(frames.channels() * frames.channels()),
      powers_(frames.bands(), frames.frames()),
      covariances_(frames.bands(), sources * entries_),
      bias_(Eigen::ArrayXXf::Ones(frames.frames(), sources + 1)),
      least_shares_(Eigen::ArrayXXf::Zero(frames.frames(), sources)) {
  const int bands = model_.bands = frames.bands(), classes = model_.classes = sources + 1,
            length = model_.span_frames = ceil_div(frames.frames(), spans);
  spans_ = ceil_div(frames.frames(), length);
  for (Rows<Lanes>* rows : {&model_.whitener, &model_.colouring})
    *rows = Rows<Lanes>(bands, 2 * entries_);
  for (Rows<Lanes>* rows : {&model_.shapes, &model_.scaled})
    *rows = Rows<Lanes>(spans_ * bands, classes * entries_, workers.recycler());
  model_.noise = Rows<Lanes>(bands, entries_);
  for (int worker = 0; worker < workers.count(); ++worker) {
    desks_.push_back({Buffer<Lanes>(length * entries_), Buffer<Lanes>(classes * length),
                      Buffer<Lanes>(classes * length), Buffer<Lanes>(classes * spans_ * entries_),
                      Buffer<Lanes>(classes * frames.frames())});
  }
  // Each span learns most from its own frames, less from those nearby, and a little from all. A
  // larger matrix needs more frames.
  const float far = std::pow(1.0f * frames.channels(), 1.5f) * classes / frames.frames();
  span_weights_ = Eigen::MatrixXf::NullaryExpr(spans_, spans_, [&](Eigen::Index a, Eigen::Index b) {
    return (far + std::pow(kNextSpanWeight, static_cast<float>(std::abs(a - b)))) / length;
  });
}

void DirectionMixture::whiten() {
  const int channels = frames_.channels();
  workers_.run({model_.bands, [&](int band, int) {
                  DoubleLanes covariance[kMostSpatialChannels * kMostSpatialChannels];
                  kernels_.covariance(frames_.at(band, 0), frames_.frames(), channels, covariance);
                  find_whitener(covariance, channels, channels, model_.whitener[band],
                                model_.colouring[band]);
                  kernels_.whiten_columns(frames_.at(band, 0), frames_.frames(), channels,
                                          model_.whitener[band], powers_[band]);
                }});
}

// They are several times the size of the frames, and cost less to make again than to fetch.
Products DirectionMixture::products_of(int band, int span, Desk& desk) const {
  const Products products{desk.products.data(), frames_in(span), frames_.channels()};
  kernels_.outer_products(frames_.at(band, first_frame(span)), products.columns, products.size,
                          desk.products.data());
  return products;
}

void DirectionMixture::find_sounding() {
  sounding_.resize(spans_, model_.classes);
  for (int span = 0; span < spans_; ++span)
    sounding_.row(span) =
        model_.priors[0].middleRows(first_frame(span), frames_in(span)).colwise().maxCoeff() > 0;
}

void DirectionMixture::sum_span(Products products, int band, int span, Desk& desk) {
  for (int k = 0; k < model_.classes; ++k) {
    Lanes *weights = desk.weights.data() + k * products.columns,
          *sum = desk.sums.data() + (k * spans_ + span) * entries_;
    std::fill_n(sum, entries_, Lanes{});
    if (!sounds(k, span)) continue;
    if (levels_differ() && k < sources_)
      floats_of(weights, products.columns) *=
          floats_of(level_fits_[band] + k * frames_.frames() + first_frame(span), products.columns);
    kernels_.add_weighted(products, weights, sum);
  }
}

void DirectionMixture::settle_spans(int band, Desk& desk) {
  for (int span = 0; span < spans_; ++span) {
    const MixtureModel all = model_.at(span, band);
    for (int k = 0; k < model_.classes; ++k) {
      if (!sounds(k, span)) continue;
      const MixtureModel own{1, all.shapes + k * entries_, all.scaled + k * entries_};
      std::fill_n(own.shapes, entries_, Lanes{});
      kernels_.add_product(&span_weights_(0, span), 1, spans_,
                           desk.sums.data()[k * spans_ * entries_].lane, entries_ * kLanes,
                           own.shapes->lane);
      kernels_.settle_shapes(frames_.channels(), own);
    }
  }
}

// odds: (frames x classes)
void DirectionMixture::set_priors(const Eigen::ArrayXXf& odds) {
  model_.priors.assign(
      kRegions, (odds.colwise() / odds.rowwise().sum() + kLeastPrior) * (bias_ > 0).cast<float>());
  find_sounding();
}

// Its first shapes, and its noise. weights: (frames x classes)
void DirectionMixture::start_band(int band, const Eigen::ArrayXXf& weights,
                                  const Eigen::ArrayXf& pauses, Desk& desk) {
  weigh_pauses(powers_[band], pauses, desk.shares.data());
  std::fill_n(model_.noise[band], entries_, Lanes{});
  for (int span = 0; span < spans_; ++span) {
    const Products products = products_of(band, span, desk);
    const int first = first_frame(span);
    kernels_.add_weighted(products, desk.shares.data() + first, model_.noise[band]);
    for (int t = 0; t < products.columns; ++t) {
      const LaneArray unit = array_of(powers_[band][first + t]).inverse();
      for (int k = 0; k < model_.classes; ++k)
        array_of(desk.weights.data()[k * products.columns + t]) = weights(first + t, k) * unit;
    }
    sum_span(products, band, span, desk);
  }
  settle_spans(band, desk);
}

void DirectionMixture::start_from(const Eigen::ArrayXXf& weights, const Eigen::ArrayXf& pauses) {
  workers_.run({model_.bands,
                [&](int band, int worker) { start_band(band, weights, pauses, desks_[worker]); }});
}

void DirectionMixture::improve_band(int band, const Eigen::ArrayXXf& priors, Round round,
                                    Desk& desk) {
  std::fill_n(covariances_[band], covariances_.length(), Lanes{});
  for (int span = 0; span < spans_; ++span) {
    const Products products = products_of(band, span, desk);
    kernels_.classify_columns(products, model_.at(span, band), &priors(first_frame(span), 0),
                              frames_.frames(), desk.posteriors.data(), desk.weights.data());
    sum_span(products, band, span, desk);
    for (int k = 0; k < model_.classes; ++k) {
      if (!sounds(k, span)) continue;
      const Lanes* posteriors = desk.posteriors.data() + k * products.columns;
      kernels_.add_lanes(posteriors, products.columns,
                         desk.shares.data() + k * frames_.frames() + first_frame(span));
      if (round == Round::kLast && k < sources_)
        kernels_.add_weighted(products, posteriors, covariances_[band] + k * entries_);
    }
  }
  settle_spans(band, desk);
}

// One round of expectation-maximisation. A bin's next priors are the mean posteriors of its
// region, by `local_share`, and of all bins for the rest.
void DirectionMixture::shared_round(float local_share, Round round) {
  std::vector<Eigen::ArrayXXf> shares(kRegions, 0 * bias_);
  const auto improve_region = [&](int region, int worker) {
    Desk& desk = desks_[worker];
    auto sums = Eigen::Array<float, kLanes, Eigen::Dynamic>::MapAligned(desk.shares.data()->lane,
                                                                        kLanes, bias_.size());
    sums.setZero();
    for (int band = model_.first_band(region); band < model_.first_band(region + 1); ++band)
      improve_band(band, model_.priors[region], round, desk);
    shares[region].reshaped() = sums.colwise().sum() / kLanes;
  };
  workers_.run({kRegions, improve_region});
  Eigen::ArrayXXf mean = 0 * bias_;
  for (const Eigen::ArrayXXf& own : shares) mean += own / model_.bands;
  Eigen::ArrayXXf gains = bias_;
  gains.leftCols(sources_) *= (mean.leftCols(sources_) >= least_shares_).cast<float>();
  for (int region = 0; region < kRegions; ++region) {
    const int bands = std::max(1, model_.first_band(region + 1) - model_.first_band(region));
    model_.priors[region] =
        gains * (local_share / bands * shares[region] + (1 - local_share) * mean + kLeastPrior);
  }
  find_sounding();
}

// The whitened mixture has unit covariance, so a source's least-squares filter is its own.
LinearFilters DirectionMixture::linear_filters() const {
  const int size = frames_.channels(), bins = frames_.bins();
  const auto filters = std::make_shared<Rows<Lanes>>(model_.bands, 2 * sources_ * entries_);
  for (int band = 0; band < model_.bands; ++band) {
    for (int k = 0; k < sources_; ++k) {
      kernels_.colour_filter(covariances_[band] + k * entries_, size, model_.colouring[band],
                             model_.whitener[band], (*filters)[band] + 2 * k * entries_);
    }
  }
  return [filters, size, bins, scale = 1.0f / frames_.frames()](
             int source, int microphone, int channel, std::complex<float>* gains) {
    const int entry = (source * size + microphone) * size + channel;
    for (int bin = 0; bin < bins; ++bin)
      gains[bin] += scale * complex_at((*filters)[bin / kLanes], entry, bin % kLanes);
  };
}

// A host's shape would otherwise take in whoever often speaks along with them.
void DirectionMixture::weigh_by_solitude(const OwnTracks& tracks) {
  for (int band = 0; band < model_.bands; ++band) {
    for (int k = 0; k < sources_; ++k) {
      for (int t = 0; t < frames_.frames(); ++t)
        array_of(level_fits_[band][k * frames_.frames() + t]) *= tracks.solitude(k, band, t);
    }
  }
}

void DirectionMixture::fit_guided(const Eigen::ArrayXXf& sure, const Eigen::ArrayXXf& possible,
                                  const OwnTracks& tracks) {
  dither_silent_channels(frames_);
  level_fits_ = fit_levels(frames_, sure.cube() + 1e-6f, workers_);
  if (levels_differ()) weigh_by_solitude(tracks);
  whiten();
  const Eigen::ArrayXf quiet = find_quiet_frames(frames_, powers_),
                       talk = possible.rowwise().maxCoeff(),
                       pauses = (talk < kPauseActivity).cast<float>(),
                       nobody = quiet.max((1 - talk).square().square());
  Eigen::ArrayXXf weights(bias_.rows(), bias_.cols()), odds = weights;
  weights << sure.cube(), nobody;
  weights *=
      (weights.rowwise() / (weights.colwise().maxCoeff() + 1e-20f) > kSlightWeight).cast<float>();
  odds << possible, kNoiseActivity + nobody;
  set_priors(odds);
  start_from(weights, quiet.max(pauses));
  for (int region = 0; region < kRegions && 2 * pauses.sum() < quiet.sum(); ++region) {
    const int first = model_.first_band(region), end = model_.first_band(region + 1);
    floats_of(model_.noise[first], (end - first) * entries_) *=
        steady_share(powers_, first, end, quiet);
  }
  bias_.leftCols(sources_) = (possible + kUnforeseen).pow(kGuideWeight);
  // Two at once in a dry room fit neither shape, and must not both be left out for that.
  least_shares_ = kSilentShare * (possible < kPauseActivity).cast<float>();
  for (int round = 1; round <= kGuidedRounds; ++round)
    shared_round(0, round < kGuidedRounds ? Round::kEarly : Round::kLast);
}

// Freed from the shared weights, each bin finds its own best classes, in any order. They are then
// aligned like the outputs of ICA.
void DirectionMixture::cluster_bins_alone(float bin_width_hz) {
  const Tiling tiling = Tiling::of_bands(frames_.bins());
  const int channels = frames_.channels(), frames = frames_.frames();
  AlignmentCues cues;
  cues.signature_length = kSignatureLength;
  BandAlignment alignment(kernels_, frames_.bins(), sources_, frames, bin_width_hz, cues,
                          workers_.count());
  set_priors(bias_);
  const auto cluster_band = [&](int band, int worker) {
    Desk& desk = desks_[worker];
    const Products products = products_of(band, 0, desk);
    const MixtureModel own{sources_, model_.shapes[band], model_.scaled[band]};
    Lanes* posteriors = desk.posteriors.data();
    for (int round = 0; round < kLoneRounds; ++round) {
      // A bin's own prior goes into the scale of its inverse.
      for (int k = 0; k < sources_ && round > 0; ++k) {
        LaneArray prior = LaneArray::Ones();
        for (int t = 0; t < frames; ++t) prior += array_of(posteriors[k * frames + t]);
        const LaneArray scale = ((prior / frames).log() / -channels).exp();
        for (int i = 0; i < entries_; ++i) array_of(own.scaled[k * entries_ + i]) *= scale;
      }
      kernels_.classify_columns(products, own, bias_.data(), frames, posteriors,
                                desk.weights.data());
      sum_span(products, band, 0, desk);
      settle_spans(band, desk);
    }
    kernels_.power_ratios(posteriors, sources_, frames);
    std::vector<Lanes> directions(2 * channels * sources_), signatures(sources_ * kLanes);
    kernels_.main_directions(own, channels, model_.colouring[band], directions.data());
    kernels_.spatial_signatures(directions.data(), channels, sources_, cues.signature_length,
                                signatures.data());
    alignment.describe(tiling, band, posteriors, frames, signatures.data());
  };
  std::vector<Step> steps{{model_.bands, cluster_band}};
  alignment.append_steps(steps);
  workers_.run(steps);
  for (int band = 0; band < model_.bands; ++band) {
    for (Lanes* matrices : {model_.shapes[band], model_.scaled[band]})
      reorder_rows(tiling, band, alignment.orders(), sources_, entries_, matrices);
  }
}

void DirectionMixture::fit_blind(const Eigen::ArrayXXf& start, float bin_width_hz) {
  dither_silent_channels(frames_);
  whiten();
  const Eigen::ArrayXf quiet = find_quiet_frames(frames_, powers_);
  bias_.col(sources_).setZero();  // there are no pauses to give the noise a class
  Eigen::ArrayXXf weights(bias_.rows(), bias_.cols());
  weights << start, kNoiseActivity + quiet;
  weights.colwise() /= weights.rowwise().sum().eval();
  set_priors(weights);
  start_from(weights.square().square(), quiet);
  floats_of(model_.noise[0], model_.bands * entries_) *= kBlindNoiseShare;
  for (int round = 0; round < kFirstRounds; ++round) shared_round(0, Round::kEarly);
  for (int pass = 0; pass < kPasses; ++pass) {
    cluster_bins_alone(bin_width_hz);
    for (int round = 1; round <= kLastRounds; ++round)
      shared_round(kLocalShare, round < kLastRounds ? Round::kEarly : Round::kLast);
  }
}

}  // namespace mbica::detail
