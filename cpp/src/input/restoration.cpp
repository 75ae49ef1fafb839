#include "input/restoration.hpp"

namespace mbica::detail {
namespace {

// Small enough for the first-level cache.
constexpr int kStretchSamples = 1024;

class Restorer {
 public:
  Restorer(const Recording& recording, const Images& images, const std::vector<Routing>& routings,
           Leftovers shared, std::int64_t start, const Destination& destination)
      : recording_(recording),
        images_(images),
        routings_(routings),
        shared_(shared),
        start_(start),
        to_(destination),
        sources_(static_cast<int>(routings.size())) {
    for (const Routing& routing : routings) sharers_ += !routing.isolated;
  }

  // Returns the images' peak. `kept` goes from the chunk's start to its end, and is the share of
  // each image's distance from an equal share of the mixture that stays.
  float write(Chunk chunk, std::pair<float, float> kept) const {
    const std::int64_t end = std::min(chunk.start + chunk.samples, start_ + to_.samples);
    Eigen::ArrayXXf signals(kStretchSamples, sources_ + 1);  // the images, then the residual
    Eigen::ArrayXXf earlier(kStretchSamples, sources_ + 1);  // of the channel before
    Eigen::ArrayXf mixture(kStretchSamples);
    float peak = 0;
    for (std::int64_t at = std::max(chunk.start, start_); at < end; at += kStretchSamples) {
      const Chunk stretch{chunk.index, at,
                          static_cast<int>(std::min<std::int64_t>(kStretchSamples, end - at))};
      for (auto* own : {&signals, &earlier}) own->resize(stretch.samples, sources_ + 1);
      for (int c = 0; c < recording_.channels(); ++c) {
        recording_.original(stretch, c, mixture);
        compose(stretch, c, mixture, signals);
        if (std::min(kept.first, kept.second) < 1) {
          const auto ramp = Eigen::ArrayXf::LinSpaced(chunk.samples, kept.first, kept.second)
                                .segment(at - chunk.start, stretch.samples);
          for (int n = 0; n < sources_; ++n)
            signals.col(n) = ramp * signals.col(n) + (1 - ramp) * mixture / sources_;
          signals.col(sources_) *= ramp;
        }
        peak = std::max(peak, signals.leftCols(sources_).abs().maxCoeff());
        store(stretch, c, signals, earlier);
        signals.swap(earlier);
      }
    }
    return peak;
  }

 private:
  template <class Sum>
  void add_part(Chunk stretch, int channel, int part, Sum&& sum) const {
    for (int u = 0; u < images_.channels; ++u) {
      const float weight = recording_.weight(channel, u);
      if (weight != 0)
        sum += weight * Eigen::ArrayXf::Map(images_.row(part, u) + stretch.start, stretch.samples);
    }
  }

  void compose(Chunk stretch, int channel, const Eigen::ArrayXf& mixture,
               Eigen::ArrayXXf& signals) const {
    signals.setZero();
    for (int n = 0; n < sources_; ++n) {
      if (!routings_[n].isolated || routings_[n].microphone != channel) continue;
      signals.col(n) = mixture;
      return;
    }
    auto residual = signals.col(sources_);
    const float offset = sharers_ > 0 ? static_cast<float>(recording_.offsets[channel]) : 0;
    residual = mixture - offset;
    for (int n = 0; n < sources_; ++n) {
      for (const int part : routings_[n].parts) add_part(stretch, channel, part, signals.col(n));
      residual -= signals.col(n);
    }
    Eigen::Array<float, Eigen::Dynamic, 1, 0, kStretchSamples> given =
        Eigen::ArrayXf::Zero(stretch.samples);
    if (sharers_ > 0 && (shared_.noise || shared_.unclaimed)) {
      if (images_.has_residual && shared_.noise != shared_.unclaimed)
        add_part(stretch, channel, images_.sources, given);
      if (shared_.unclaimed) given = residual - given;
      residual -= given;
    }
    for (int n = 0; n < sources_; ++n) {
      if (!routings_[n].isolated) signals.col(n) += (given + offset) * (1.0f / sharers_);
    }
  }

  void store(Chunk stretch, int channel, const Eigen::ArrayXXf& signals,
             const Eigen::ArrayXXf& earlier) const {
    const int channels = recording_.channels();
    const std::int64_t at = stretch.start - start_;
    const auto interleave = [&](int n, float* first) {
      float* __restrict to = first + at * channels;
      const float *own = &signals(0, n), *left = &earlier(0, n);
      if (channels != 2) {
        for (int i = 0; i < stretch.samples; ++i) to[i * channels + channel] = own[i];
      } else if (channel == 1) {  // stereo goes in one pass, which vectorises
        for (int i = 0; i < stretch.samples; ++i) to[2 * i] = left[i], to[2 * i + 1] = own[i];
      }
    };
    for (int n = 0; n < sources_; ++n) {
      if (to_.images) interleave(n, to_.images + n * to_.samples * channels);
      if (to_.sources && routings_[n].microphone == channel) {
        Eigen::ArrayXf::Map(to_.sources + n * to_.samples + at, stretch.samples) = signals.col(n);
      }
    }
    if (to_.residual) interleave(sources_, to_.residual);
  }

  const Recording& recording_;
  const Images& images_;
  const std::vector<Routing>& routings_;
  Leftovers shared_;
  std::int64_t start_;
  Destination to_;
  int sources_, sharers_ = 0;
};

}  // namespace

Eigen::ArrayXf restore(const Recording& recording, const Images& images,
                       const std::vector<Routing>& routings, Leftovers shared, std::int64_t start,
                       const Destination& destination, Workers& workers,
                       const Eigen::ArrayXf& limits) {
  const Restorer restorer(recording, images, routings, shared, start, destination);
  const int chunks = count_chunks(recording.samples());
  const auto around = [&](const Eigen::ArrayXf& values, int first, int last) {
    return values(Eigen::seq(std::max(0, first), std::min(chunks - 1, last)));
  };
  const float share = 1.0f / routings.size();
  Eigen::ArrayXf kept = Eigen::ArrayXf::Ones(chunks);
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    const float peak = restorer.write(chunk, {1, 1});
    const float input = around(recording.input_peaks, chunk.index - 1, chunk.index + 1).maxCoeff();
    if (peak > kLargestGain * input)
      kept[chunk.index] = (kLargestGain - share) * input / (peak + share * input);
  });
  if (limits.size() > 0) kept = limits;
  if (kept.minCoeff() == 1) return kept;
  for_chunks(recording.samples(), workers, [&](Chunk chunk) {
    const int i = chunk.index;
    restorer.write(chunk, {around(kept, i - 1, i).minCoeff(), around(kept, i, i + 1).minCoeff()});
  });
  return kept;
}

}  // namespace mbica::detail
