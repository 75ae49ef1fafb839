#include "scene/bearings.hpp"

#include "base/assignment.hpp"
#include "bins/whitening.hpp"
#include "dsp/fft.hpp"

namespace mbica::detail {
namespace {

constexpr int kRangeEdges[] = {0, 1, 3, 6, kGroups};  // at 0.6, 1.6 and 3.1 kHz
constexpr float kHalfEvidence = 1;        // a band counts half with this much weight in it
constexpr double kWhiteningFloor = 1e-3;  // against the mean eigenvalue
constexpr float kTiny = 1e-12f;
constexpr int kLags = 1024;  // of 31 microseconds each

Eigen::ArrayXXf cosines(const Eigen::ArrayXXf& products) {
  const Eigen::ArrayXf scale = (products.matrix().diagonal().array() + 1e-6f).rsqrt();
  return (products.colwise() * scale).rowwise() * scale.transpose();
}

// Of each value from each.
Eigen::ArrayXXf differences(const Eigen::ArrayXf& values) {
  return values.replicate(1, values.size()).rowwise() - values.transpose();
}

}  // namespace

Bearings::Bearings(const std::vector<Sighting>& sightings, int channels)
    : kernels_(choose_kernels()),
      sightings_(sightings),
      count_(static_cast<int>(sightings.size())),
      stride_(channels),
      weights_(count_ * kGroups) {
  for (int m = 0; m < channels; ++m) {
    if (std::all_of(sightings.begin(), sightings.end(),
                    [&](auto& one) { return one.live >> m & 1; }))
      live_.push_back(m);
  }
  if (live_.size() < 2) live_ = count_up(channels);
  channels_ = static_cast<int>(live_.size());
  for (int i = 0; i < count_ * kGroups; ++i) {
    LaneArray trace = LaneArray::Zero();
    for (int m = 0; m < channels_; ++m) trace += entry(i / kGroups, i % kGroups, m, m);
    array_of(weights_[i]) = trace / (trace + kHalfEvidence);
  }
}

// Whitened by their sum, so that differences between close microphones count as much as wide ones'.
Bearings::Gram Bearings::whitened(int first_group, int end_group) const {
  const int entries = channels_ * channels_;
  Gram gram{Eigen::ArrayXXf::Zero(count_, count_), Eigen::ArrayXXf::Zero(count_, count_)};
  std::vector<Lanes> sums(count_ * entries), features(sums.size()), weights(count_),
      whitener(2 * entries), colouring(2 * entries);
  for (int group = first_group; group < end_group; ++group) {
    Eigen::Array<double, kLanes, Eigen::Dynamic> total = Eigen::ArrayXXd::Zero(kLanes, entries);
    for (int s = 0; s < count_; ++s) {
      // Whoever talks most must not decide it.
      const float share = 1 / sightings_[s].moments;
      for (int i = 0; i < entries; ++i) {
        array_of(sums[s * entries + i]) = entry(s, group, i / channels_, i % channels_);
        total.col(i) += (share * array_of(sums[s * entries + i])).cast<double>();
      }
    }
    auto diagonal = Eigen::ArrayXXd::Map(total.data(), kLanes, channels_,
                                         Eigen::OuterStride<>(kLanes * (channels_ + 1)));
    diagonal.colwise() += (kWhiteningFloor * (1 + diagonal.rowwise().mean())).eval();
    find_whitener(reinterpret_cast<const DoubleLanes*>(total.data()), channels_, channels_,
                  whitener.data(), colouring.data());
    for (int s = 0; s < count_; ++s) {
      kernels_.direction_features(&sums[s * entries], channels_, whitener.data(), kHalfEvidence,
                                  &features[s * entries], &weights[s]);
    }
    kernels_.add_gram(features.data(), count_, entries, gram.products.data());
    kernels_.add_gram(weights.data(), count_, 1, gram.weights.data());
  }
  return gram;
}

Eigen::ArrayXXf Bearings::likeness() const { return cosines(whitened(0, kGroups).products); }

void Bearings::coherence(int sighting, int group, int a, int b, Lanes* real_and_imaginary) const {
  const LaneArray scale =
      array_of(weights_[sighting * kGroups + group]) *
      (entry(sighting, group, a, a) * entry(sighting, group, b, b) + kTiny).rsqrt();
  array_of(real_and_imaginary[0]) = scale * entry(sighting, group, a, b);
  array_of(real_and_imaginary[1]) = scale * entry(sighting, group, b, a);
}

// No gain changes these.
Bearings::Gram Bearings::phases(int first_group, int end_group) const {
  const int length = channels_ * (channels_ - 1);
  Gram gram{Eigen::ArrayXXf::Zero(count_, count_), Eigen::ArrayXXf::Zero(count_, count_)};
  std::vector<Lanes> features(count_ * length), weights(count_);
  for (int group = first_group; group < end_group; ++group) {
    Lanes* next = features.data();
    for (int s = 0; s < count_; ++s) {
      weights[s] = weights_[s * kGroups + group];
      for (int b = 0; b < channels_; ++b) {
        for (int a = 0; a < b; ++a, next += 2) coherence(s, group, a, b, next);
      }
    }
    kernels_.add_gram(features.data(), count_, length, gram.products.data());
    kernels_.add_gram(weights.data(), count_, 1, gram.weights.data());
  }
  gram.products /= length / 2;
  return gram;
}

// (lags x sightings): the coherence's transform, with no delay in the middle.
Eigen::ArrayXXf Bearings::correlate(int a, int b) const {
  const Fft fft(kLags);
  Fft::Scratch scratch = fft.make_scratch();
  Eigen::ArrayXcf spectrum = Eigen::ArrayXcf::Zero(fft.bins());
  const Eigen::ArrayXf flat = Eigen::ArrayXf::Ones(kLags);
  Eigen::ArrayXXf correlations = Eigen::ArrayXXf::Zero(kLags, count_);
  for (int s = 0; s < count_; ++s) {
    float heard = kHalfEvidence;
    for (int group = 0, bin = (kFirstBin + 1) / kPooledBins; group < kGroups; ++group) {
      Lanes parts[2];
      coherence(s, group, a, b, parts);
      heard += array_of(weights_[s * kGroups + group]).sum();
      for (int l = 0; l < kLanes; ++l, ++bin)
        spectrum[bin] = Fft::Complex(parts[0].lane[l], parts[1].lane[l]) * (bin % 2 ? -1.0f : 1.0f);
    }
    fft.add_inverse(spectrum.data(), flat.data(), &correlations(0, s), scratch);
    correlations.col(s) *= kLags / (2 * heard);
  }
  // One of the two microphones may be inverted.
  if (correlations.colwise().maxCoeff().sum() < -correlations.colwise().minCoeff().sum())
    correlations *= -1;
  return correlations;
}

// A delay is the peak of a correlation, and counts by that peak's height.
void Bearings::add_delay_cues(Cues& cues) const {
  constexpr float kScales[] = {0.5f, 2, 8, 32};  // in lags
  constexpr int kSway = 5;                       // lags: 5 cm
  const Eigen::ArrayXXf zeros = Eigen::ArrayXXf::Zero(count_, count_);
  std::vector<Eigen::ArrayXXf> nearness(std::size(kScales), zeros);
  Eigen::ArrayXXf weights = zeros + kTiny, at_peak = zeros, near_peak = zeros;
  Eigen::ArrayXf delays(count_), peaks(count_), heights = Eigen::ArrayXf::Zero(count_),
                                                spans = heights;
  Eigen::ArrayXi lags(count_);
  for (int b = 0; b < channels_; ++b) {
    for (int a = 0; a < b; ++a) {
      const Eigen::ArrayXXf correlations = correlate(a, b);
      for (int s = 0; s < count_; ++s) {
        const auto own = correlations.col(s);
        const auto inner = own.segment(kSway, kLags - 2 * kSway);
        const float peak = inner.maxCoeff();
        const int lag = lags[s] =
            kSway +
            static_cast<int>(std::find(inner.begin(), inner.end() - 1, peak) - inner.begin());
        peaks[s] = std::max(peak, 0.0f);
        const float bend = std::max(2 * peak - own[lag - 1] - own[lag + 1], 1e-6f);
        delays[s] =
            lag - kLags / 2 + std::clamp((own[lag + 1] - own[lag - 1]) / (2 * bend), -0.5f, 0.5f);
      }
      const Eigen::ArrayXXf both = peaks.matrix() * peaks.matrix().transpose(),
                            squares = differences(delays).square();
      weights += both;
      for (std::size_t k = 0; k < nearness.size(); ++k)
        nearness[k] += both / (1 + squares / (kScales[k] * kScales[k]));
      for (int s = 0; s < count_; ++s) {
        for (int other = 0; other < count_; ++other) {
          at_peak(other, s) += peaks[other] * correlations(lags[other], s);
          near_peak(other, s) +=
              peaks[other] *
              correlations.col(s).segment<2 * kSway + 1>(lags[other] - kSway).maxCoeff();
        }
      }
      heights += peaks;
      spans += peaks * (1 + delays.abs()).log();
    }
  }
  for (const Eigen::ArrayXXf& sum : nearness) cues.mutual.push_back(sum / weights);
  for (const Eigen::ArrayXXf* sum : {&at_peak, &near_peak}) {
    cues.mutual.push_back((*sum / weights).max(-1.0f));
    cues.mutual.push_back((*sum / weights).max(-1.0f).transpose());
  }
  cues.own.push_back(heights / (channels_ * (channels_ - 1) / 2));
  cues.own.push_back(spans / (heights + kTiny));
}

void Bearings::add_level_cues(Cues& cues) const {
  for (int range = 0; range < 4; range += 2) {
    Eigen::ArrayXXf levels = Eigen::ArrayXXf::Constant(count_, channels_, 1e-3f);
    for (int i = 0; i < levels.size(); ++i) {
      for (int group = kRangeEdges[range]; group < kRangeEdges[range + 2]; ++group)
        levels(i) += entry(i % count_, group, i / count_, i / count_).sum();
    }
    levels = levels.log();
    levels.colwise() -= levels.rowwise().mean().eval();
    Eigen::ArrayXXf squares = Eigen::ArrayXXf::Zero(count_, count_);
    for (int m = 0; m < channels_; ++m) squares += differences(levels.col(m)).square() / channels_;
    cues.mutual.push_back((squares + 1e-3f).log());
    cues.own.push_back((levels.square().rowwise().mean() + 1e-2f).log());
  }
}

void Bearings::add_cues(Cues& cues) const {
  Gram whole{Eigen::ArrayXXf::Zero(count_, count_),
             Eigen::ArrayXXf::Constant(count_, count_, 0.1f)};
  const auto strength = [](const Gram& gram) -> Eigen::ArrayXf {
    return gram.products.matrix().diagonal().array() /
           (gram.weights.matrix().diagonal().array() + 0.1f);
  };
  for (int range = 0; range < 4; ++range) {
    const Gram white = whitened(kRangeEdges[range], kRangeEdges[range + 1]),
               phase = phases(kRangeEdges[range], kRangeEdges[range + 1]);
    whole.products += white.products;
    whole.weights += white.weights;
    cues.mutual.push_back(cosines(white.products));
    cues.mutual.push_back((1.01f - cosines(phase.products)).log());
    cues.own.push_back(strength(white));
    cues.own.push_back(strength(phase));
  }
  cues.mutual.push_back(cosines(whole.products));
  cues.mutual.push_back(whole.products / whole.weights);
  cues.own.push_back(Eigen::ArrayXf::Constant(count_, std::log(static_cast<float>(channels_))));
  add_delay_cues(cues);
  add_level_cues(cues);
}

}  // namespace mbica::detail
