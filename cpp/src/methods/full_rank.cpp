#include "methods/full_rank.hpp"

#include "base/draws.hpp"
#include "dsp/lanes.hpp"
#include "methods/direction_mixture.hpp"

namespace mbica::detail {
namespace {

constexpr int kRowSets = 3;
constexpr double kSpanSeconds = 3;      // for about which people hold a pose
constexpr float kReachSeconds = 0.25f;  // of a talker's presence, beyond their moments
constexpr float kPauseMargin = 2;       // the pauses that count are the quieter ones
constexpr float kLeastNoise = 1e-8f;    // the whitened mixture has unit power
constexpr float kSpeaking = 0.25f;      // of that presence
constexpr int kMostVarianceRounds = 5;
constexpr float kHalvingPrior = 5e-4f;  // at which each round halves a source's variances

Frame to_read(OutputFrame frame) { return {frame.first, frame.stride}; }

int row_stride(int bins) { return (ceil_div(bins, kLanes) + 2) * kLanes; }

}  // namespace

FullRank::FullRank(const Settings& settings, int hop, Starts observed, Scene guide,
                   Workers& workers, LinearFilters& filters)
    : kernels_(choose_kernels()),
      sample_rate_(settings.sample_rate),
      length_(settings.window_length),
      hop_(hop),
      observed_(std::move(observed)),
      guide_(std::move(guide)),
      coverage_(settings),
      frames_(std::in_place, static_cast<int>(observed_.size()), coverage_.channels(),
              coverage_.bins(), workers),
      filters_(filters),
      covered_(workers.count(), kMostClasses * coverage_.channels() * coverage_.bins()),
      whitened_(workers.count(), 2 * coverage_.channels() * frames_->bands()),
      scratch_(workers.count(), kRowSets * kMostClasses * row_stride(coverage_.bins())) {
  model_.bins = coverage_.bins();
  model_.channels = coverage_.channels();
  model_.sources = settings.n_sources;
  // Only pauses can show where the noise comes from.
  model_.varying = model_.sources + (guide_.talkers() > 0);
  std::fill(scratch_.begin(), scratch_.end(), 0.0f);
}

void FullRank::observe(int slot, Frame frame, int worker) {
  const OutputFrame covered{covered_[worker], model_.bins};
  coverage_.gather(frame, covered);
  frames_->keep(slot, to_read(covered));
}

// The mean over the middle of each observed frame.
Eigen::ArrayXXf FullRank::by_frame(const Eigen::ArrayXXf& by_moment) const {
  Eigen::ArrayXXf found(observed_.size(), by_moment.cols());
  const auto moment_at = [&](std::int64_t sample) {
    return std::clamp<std::int64_t>(sample / guide_.moment_samples, 0, by_moment.rows() - 1);
  };
  for (std::size_t t = 0; t < observed_.size(); ++t) {
    const auto first = moment_at(observed_[t] + length_ / 4),
               last = moment_at(observed_[t] + length_ * 3 / 4 - 1);
    found.row(t) = by_moment.middleRows(first, last - first + 1).colwise().mean();
  }
  return found;
}

// Whoever has just spoken, or is about to, may be speaking under somebody louder.
Eigen::ArrayXXf FullRank::possible_presence() const {
  const float decay = std::exp(-guide_.moment_samples / (kReachSeconds * sample_rate_));
  Eigen::ArrayXXf possible = guide_.presence;
  const auto carry = [&](Eigen::Index from, Eigen::Index to) {
    possible.row(to) = possible.row(to).max(decay * possible.row(from)).max(1e-9f);
  };
  for (Eigen::Index t = 1; t < possible.rows(); ++t) carry(t - 1, t);
  for (Eigen::Index t = possible.rows() - 1; t > 0; --t) carry(t, t - 1);
  return possible;
}

void FullRank::fit_guided(DirectionMixture& mixture) {
  const Eigen::ArrayXXf nearby = possible_presence(), sure = by_frame(guide_.presence),
                        possible = by_frame(nearby);
  std::vector<int> tracks;
  for (int k = 0; k < guide_.talkers(); ++k)
    tracks.push_back(coverage_.place_of(guide_.track_of(k)));
  own_tracks_ =
      OwnTracks(*frames_, tracks, guide_.leaks, sure, (possible > kSpeaking).cast<float>());
  mixture.fit_guided(sure, possible, own_tracks_);
  const Eigen::ArrayXf talk = by_frame(guide_.presence.max(nearby / 2)).rowwise().sum();
  most_swells_ = kMostSwell / (talk.square() + 1e-4f).min(1.0f);
}

void FullRank::fit(int slots, Workers& workers) {
  const bool guided = guide_.talkers() > 0;
  const double spans = 1.0 * slots * hop_ / (kSpanSeconds * sample_rate_);
  DirectionMixture mixture(*frames_, model_.sources, guided ? 1 + static_cast<int>(spans) : 1,
                           workers);
  if (guided) {
    fit_guided(mixture);
  } else {
    Draws draws;
    Eigen::ArrayXXf start(slots, model_.sources);
    for (float& weight : start.reshaped()) weight = draws.next();
    mixture.fit_blind(start, static_cast<float>(sample_rate_) / length_);
  }
  // The rounds pay as far as the shapes are sharp, and those of people who move are not.
  const float sharpness = guided && !mixture.levels_differ() ? guide_.stillness : 1;
  variance_rounds_ = 1 + static_cast<int>(std::lround(sharpness * (kMostVarianceRounds - 1)));
  filters_ = coverage_.spread(mixture.linear_filters());
  spatial_ = mixture.take_model();
  frames_.reset();
  model_.classes = spatial_.classes;
  model_.whitener = spatial_.whitener[0];
  model_.colouring = spatial_.colouring[0];
  model_.noise = spatial_.noise[0];
  regularise();
}

// With fewer pauses than channels, the noise's covariance would be singular.
void FullRank::regularise() {
  const int entries = model_.channels * model_.channels;
  noise_levels_.setZero(spatial_.bands * kLanes);
  for (int band = 0; band < spatial_.bands; ++band) {
    Lanes* noise = spatial_.noise[band];
    for (int i = 0; i < entries; ++i) array_of(noise[i]) *= kPauseMargin;
    auto level = noise_levels_.segment<kLanes>(band * kLanes);
    for (int m = 0; m < entries; m += model_.channels + 1)
      level += (array_of(noise[m]) + kLeastNoise) / model_.channels;
    for (int m = 0; m < entries; m += model_.channels + 1)
      array_of(noise[m]) += kLeastSpread * level + kLeastNoise;
  }
  for (Lanes* shape = spatial_.shapes.begin(); shape < spatial_.shapes.end(); shape += entries) {
    for (int m = 0; m < entries; m += model_.channels + 1) array_of(shape[m]) += kLeastSpread;
  }
}

// What a talker's shape fails to explain would otherwise go to the silent, or to the noise.
void FullRank::restrain(std::ptrdiff_t slot, VarianceRows variances) const {
  for (int k = 0; k < model_.varying; ++k) {
    auto own = Eigen::ArrayXf::Map(variances.first + k * variances.stride, model_.bins);
    if (k == model_.sources) {
      own = own.min(most_swells_[slot] * noise_levels_.head(model_.bins));
    } else if (const float prior = spatial_.priors[0](slot, k); prior > 0) {
      own *= prior / (prior + kHalvingPrior);
    }
  }
}

VarianceRows FullRank::find_variances(const FullRankModel& model, std::ptrdiff_t slot, int worker) {
  const int stride = row_stride(model.bins);
  const auto rows = [&](int set) {
    return scratch_[worker] + set * kMostClasses * stride + kLanes;
  };
  float* priors = rows(0);
  for (int region = 0; region < SpatialModel::kRegions; ++region) {
    for (int band = spatial_.first_band(region); band < spatial_.first_band(region + 1); ++band) {
      for (const float prior : spatial_.priors[region].row(slot)) *priors++ = prior;
    }
  }
  VarianceRows now{rows(1), stride}, next{rows(2), stride};
  kernels_.first_variances(model, whitened_[worker], rows(0), now);
  restrain(slot, now);
  for (int round = 0; round < variance_rounds_; ++round) {
    kernels_.improve_variances(model, whitened_[worker], now, next);
    std::swap(now, next);
    restrain(slot, now);
  }
  return now;
}

void FullRank::apply_as_to(int index, Frame mixture, Frame frame, OutputFrame images, int worker) {
  const std::int64_t start = std::int64_t{index + 1} * hop_ - length_;
  const auto slot =
      std::lower_bound(observed_.begin(), observed_.end() - 1, start) - observed_.begin();
  FullRankModel model = model_;
  const MixtureModel span = spatial_.at(static_cast<int>(slot / spatial_.span_frames), 0);
  model.shapes = span.shapes;
  model.scaled = span.scaled;
  for (int k = 0; k < model.sources; ++k) model.silent |= (spatial_.priors[0](slot, k) == 0) << k;
  const bool is_mixture = frame.first == mixture.first, direct = is_mixture && coverage_.is_whole();
  const OutputFrame covered{covered_[worker], model.bins},
      parts = direct ? images : OutputFrame{covered[model.channels], model.bins};
  if (!direct) coverage_.gather(mixture, covered);
  const Frame heard = direct ? mixture : to_read(covered);
  kernels_.whiten_frame(model, floats(heard), whitened_[worker]);
  const VarianceRows variances = find_variances(model, slot, worker);
  kernels_.full_rank_images(model, whitened_[worker], variances, floats(parts));
  const Eigen::ArrayXXf left_out = own_tracks_.judge(slot, heard, parts);
  own_tracks_.reclaim(left_out, heard, parts);
  if (direct) return;
  const Coverage::Shares shares = coverage_.measure(heard, to_read(parts));
  if (!is_mixture) {
    coverage_.gather(frame, covered);
    kernels_.whiten_frame(model, floats(heard), whitened_[worker]);
    kernels_.full_rank_images(model, whitened_[worker], variances, floats(parts));
    own_tracks_.reclaim(left_out, heard, parts);
  }
  coverage_.spread(frame, to_read(parts), shares, images);
}

}  // namespace mbica::detail
