#include "scene/bearings.hpp"

#include <numeric>

#include "bins/whitening.hpp"

namespace mbica::detail {
namespace {

constexpr int kRanges = 4;
constexpr int kRangeEdges[] = {0, 1, 3, 6, kGroups};  // at 0.6, 1.6 and 3.1 kHz
constexpr float kHalfEvidence = 1;        // a band counts half with this much weight in it
constexpr double kWhiteningFloor = 1e-3;  // against the mean eigenvalue
constexpr float kEmptySum = 1e-12f;
constexpr float kLeastWeight = 0.1f;
constexpr int kLags = 1024;                    // of 31 microseconds each
constexpr float kScales[] = {0.5f, 2, 8, 32};  // of nearness, in lags
constexpr int kSway = 5;                       // lags: 5 cm

// Where the cues stand, after two for each range.
constexpr int kChannelsCue = kFirstOwnBearing + 2 * kRanges, kHeightCue = kChannelsCue + 1,
              kSpanCue = kHeightCue + 1, kOwnLevelCues = kSpanCue + 1;
constexpr int kNearnessCues = kLikenessCue + 2, kAtPeakCue = kNearnessCues + std::size(kScales),
              kNearPeakCue = kAtPeakCue + 2, kLevelCues = kNearPeakCue + 2;
static_assert(kOwnLevelCues + 2 == kFirstOwnVoice && kLevelCues + 2 == kFirstMutualVoice);

}  // namespace

Bearings::Bearings(int capacity, int channels)
    : kernels_(choose_kernels()),
      stride_(channels),
      weights_(capacity * kGroups),
      features_(capacity * channels * channels),
      group_weights_(capacity),
      entries_(features_.size()),
      whitener_(2 * channels * channels),
      colouring_(whitener_.size()),
      total_(channels * channels),
      sums_(kSums * capacity * capacity),
      columns_(capacity * channels),
      fft_(kLags),
      scratch_(fft_.make_scratch()),
      spectrum_(Eigen::ArrayXcf::Zero(fft_.bins())),
      flat_(Eigen::ArrayXf::Ones(kLags)),
      correlations_(Eigen::ArrayXXf::Zero(kLags, capacity)),
      lags_(capacity),
      delays_(capacity, channels),
      clearness_(capacity, channels) {}

Bearings::Bearings(const std::vector<Sighting>& sightings, int channels)
    : Bearings(static_cast<int>(sightings.size()), channels) {
  load(sightings.data(), static_cast<int>(sightings.size()));
}

void Bearings::load(const Sighting* sightings, int count) {
  sightings_ = sightings;
  count_ = count;
  channels_ = 0;
  for (int m = 0; m < stride_; ++m) {
    if (std::all_of(sightings, sightings + count, [&](auto& one) { return one.live >> m & 1; }))
      live_[channels_++] = m;
  }
  if (channels_ < 2) {
    channels_ = stride_;
    std::iota(live_.begin(), live_.end(), 0);
  }
  for (int i = 0; i < count_ * kGroups; ++i) {
    LaneArray trace = LaneArray::Zero();
    for (int m = 0; m < channels_; ++m) trace += entry(i / kGroups, i % kGroups, m, m);
    array_of(weights_[i]) = trace / (trace + kHalfEvidence);
  }
  sums_.table(kSums, count * count).setZero();
  delays_.setZero();
  clearness_.setZero();
}

// Whitened by their sum, so that differences between close microphones count as much as wide ones'.
void Bearings::add_whitened(int group) {
  const int entries = channels_ * channels_;
  auto total = Eigen::Array<double, kLanes, Eigen::Dynamic>::Map(total_[0].lane, kLanes, entries);
  total.setZero();
  for (int s = 0; s < count_; ++s) {
    // Whoever talks most must not decide it.
    const float share = 1 / sightings_[s].moments;
    for (int i = 0; i < entries; ++i) {
      array_of(entries_[s * entries + i]) = entry(s, group, i / channels_, i % channels_);
      total.col(i) += (share * array_of(entries_[s * entries + i])).cast<double>();
    }
  }
  Eigen::Array<double, kLanes, 1> floor = Eigen::Array<double, kLanes, 1>::Ones();
  for (int i = 0; i < entries; i += channels_ + 1) floor += total.col(i) / channels_;
  for (int i = 0; i < entries; i += channels_ + 1) total.col(i) += kWhiteningFloor * floor;
  find_whitener(total_.data(), channels_, channels_, whitener_.data(), colouring_.data());
  for (int s = 0; s < count_; ++s) {
    kernels_.direction_features(&entries_[s * entries], channels_, whitener_.data(), kHalfEvidence,
                                &features_[s * entries], &group_weights_[s]);
  }
  kernels_.add_gram(features_.data(), count_, entries, sum(kWhite).data());
  kernels_.add_gram(group_weights_.data(), count_, 1, sum(kWhiteWeights).data());
}

void Bearings::write_cosines(Sum products, SquareView cosines) {
  ColumnView scale = columns_.column(count_);
  scale = (sum(products).matrix().diagonal().array() + 1e-6f).rsqrt();
  for (int s = 0; s < count_; ++s) cosines.col(s) = sum(products).col(s) * scale * scale[s];
}

Eigen::ArrayXXf Bearings::likeness() {
  load(sightings_, count_);
  for (int group = 0; group < kGroups; ++group) add_whitened(group);
  write_cosines(kWhite, sum(kWhole));
  return sum(kWhole);
}

void Bearings::coherence(int sighting, int group, int a, int b, Lanes* real_and_imaginary) const {
  const LaneArray scale =
      array_of(weights_[sighting * kGroups + group]) *
      (entry(sighting, group, a, a) * entry(sighting, group, b, b) + kEmptySum).rsqrt();
  array_of(real_and_imaginary[0]) = scale * entry(sighting, group, a, b);
  array_of(real_and_imaginary[1]) = scale * entry(sighting, group, b, a);
}

// No gain changes these.
void Bearings::add_phases(int group) {
  Lanes* next = features_.data();
  for (int s = 0; s < count_; ++s) {
    group_weights_[s] = weights_[s * kGroups + group];
    for (int b = 0; b < channels_; ++b) {
      for (int a = 0; a < b; ++a, next += 2) coherence(s, group, a, b, next);
    }
  }
  kernels_.add_gram(features_.data(), count_, channels_ * (channels_ - 1), sum(kPhases).data());
  kernels_.add_gram(group_weights_.data(), count_, 1, sum(kPhaseWeights).data());
}

// The last group of a range writes that range's cues.
void Bearings::add_group(int group, CueSheet& cues) {
  add_whitened(group);
  add_phases(group);
  const auto range = std::find(kRangeEdges + 1, std::end(kRangeEdges), group + 1) - kRangeEdges - 1;
  if (range == kRanges) return;
  const int own = kFirstOwnBearing + 2 * range, mutual = kFirstMutualBearing + 2 * range;
  const auto diagonal = [&](Sum which) { return sum(which).matrix().diagonal().array(); };
  sum(kPhases) /= channels_ * (channels_ - 1) / 2;
  write_cosines(kWhite, cues.mutual(mutual));
  write_cosines(kPhases, cues.mutual(mutual + 1));
  cues.mutual(mutual + 1) = (1.01f - cues.mutual(mutual + 1)).log();
  cues.own(own) = diagonal(kWhite) / (diagonal(kWhiteWeights) + kLeastWeight);
  cues.own(own + 1) = diagonal(kPhases) / (diagonal(kPhaseWeights) + kLeastWeight);
  sum(kWhole) += sum(kWhite);
  sum(kWholeWeights) += sum(kWhiteWeights);
  for (const Sum which : {kWhite, kWhiteWeights, kPhases, kPhaseWeights}) sum(which).setZero();
}

// The coherence's transform.
void Bearings::correlate(int a, int b) {
  float balance = 0;
  for (int s = 0; s < count_; ++s) {
    float heard = kHalfEvidence;
    for (int group = 0, bin = (kFirstBin + 1) / kPooledBins; group < kGroups; ++group) {
      Lanes parts[2];
      coherence(s, group, a, b, parts);
      heard += array_of(weights_[s * kGroups + group]).sum();
      for (int l = 0; l < kLanes; ++l, ++bin) {
        spectrum_[bin] =
            Fft::Complex(parts[0].lane[l], parts[1].lane[l]) * (bin % 2 ? -1.0f : 1.0f);
      }
    }
    auto own = correlations_.col(s);
    fft_.add_inverse(spectrum_.data(), flat_.data(), own.setZero().data(), scratch_);
    own *= kLags / (2 * heard);
    balance += own.maxCoeff() + own.minCoeff();
  }
  // One of the two microphones may be inverted.
  if (balance < 0) correlations_.leftCols(count_) *= -1;
}

// A delay is the peak of a correlation, and counts by that peak's height.
void Bearings::add_delays(int a, int b, CueSheet& cues) {
  correlate(a, b);
  ColumnView delays = columns_.column(count_, 0), peaks = columns_.column(count_, 1);
  for (int s = 0; s < count_; ++s) {
    const auto own = correlations_.col(s);
    const auto inner = own.segment(kSway, kLags - 2 * kSway);
    const float peak = inner.maxCoeff();
    const int lag = lags_[s] =
        kSway + static_cast<int>(std::find(inner.begin(), inner.end() - 1, peak) - inner.begin());
    peaks[s] = std::max(peak, 0.0f);
    const float bend = std::max(2 * peak - own[lag - 1] - own[lag + 1], 1e-6f);
    delays[s] =
        lag - kLags / 2 + std::clamp((own[lag + 1] - own[lag - 1]) / (2 * bend), -0.5f, 0.5f);
  }
  for (int s = 0; s < count_; ++s) {
    sum(kPeaks).col(s) += peaks * peaks[s];
    for (int k = 0; k < kAtPeakCue - kNearnessCues; ++k) {
      cues.mutual(kNearnessCues + k).col(s) +=
          peaks * peaks[s] / (1 + (delays - delays[s]).square() / (kScales[k] * kScales[k]));
    }
    auto at_peak = cues.mutual(kAtPeakCue).col(s), near_peak = cues.mutual(kNearPeakCue).col(s);
    const auto own = correlations_.col(s);
    for (int other = 0; other < count_; ++other) {
      at_peak[other] += peaks[other] * own[lags_[other]];
      near_peak[other] +=
          peaks[other] * own.segment<2 * kSway + 1>(lags_[other] - kSway).maxCoeff();
    }
  }
  cues.own(kHeightCue) += peaks;
  cues.own(kSpanCue) += peaks * (1 + delays.abs()).log();
  if (a > 0) return;
  delays_.col(live_[b]).head(count_) = delays / (-kLags * kPooledBins);
  clearness_.col(live_[b]).head(count_) = peaks;
}

void Bearings::write_levels(CueSheet& cues) {
  TableView levels = columns_.table(count_, channels_);
  for (int half = 0; half < 2; ++half) {
    for (int s = 0; s < count_; ++s) {
      auto own = levels.row(s).array();
      own.setConstant(1e-3f);
      for (int group = kRangeEdges[2 * half]; group < kRangeEdges[2 * half + 2]; ++group) {
        for (int m = 0; m < channels_; ++m) own[m] += entry(s, group, m, m).sum();
      }
      own = own.log();
      own -= own.mean();
      cues.own(kOwnLevelCues + half)[s] = std::log(own.square().mean() + 1e-2f);
    }
    SquareView squares = cues.mutual(kLevelCues + half);
    for (int b = 0; b < count_; ++b) {
      for (int a = 0; a < count_; ++a)
        squares(a, b) = (levels.row(a) - levels.row(b)).squaredNorm();
    }
    squares = (squares / channels_ + 1e-3f).log();
  }
}

void Bearings::finish(CueSheet& cues) {
  write_cosines(kWhole, cues.mutual(kLikenessCue));
  cues.mutual(kLikenessCue + 1) = sum(kWhole) / (sum(kWholeWeights) + kLeastWeight);
  cues.own(kChannelsCue).setConstant(std::log(static_cast<float>(channels_)));
  for (int cue = kNearnessCues; cue < kLevelCues; ++cue)
    cues.mutual(cue) /= sum(kPeaks) + kEmptySum;
  for (const int cue : {kAtPeakCue, kNearPeakCue}) {
    cues.mutual(cue) = cues.mutual(cue).max(-1.0f);
    cues.mutual(cue + 1) = cues.mutual(cue).transpose();
  }
  cues.own(kSpanCue) /= cues.own(kHeightCue) + kEmptySum;
  cues.own(kHeightCue) /= channels_ * (channels_ - 1) / 2;
  write_levels(cues);
}

// First each group of bins, and then each pair of channels.
void Bearings::run(int job, CueSheet& cues) {
  if (job == 0) {
    for (int cue = kNearnessCues; cue < kLevelCues; ++cue) cues.mutual(cue).setZero();
    for (const int cue : {kHeightCue, kSpanCue}) cues.own(cue).setZero();
  }
  if (job < kGroups) return add_group(job, cues);
  if (job == jobs() - 1) return finish(cues);
  int a = job - kGroups, b = 1;
  while (a >= b) a -= b++;
  if (b < channels_) add_delays(a, b, cues);
}

}  // namespace mbica::detail
