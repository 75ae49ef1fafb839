#include "input/restoration.hpp"

#include <bitset>
#include <cstring>

namespace mbica::detail {
namespace {

// Small enough for the first-level cache.
constexpr int kStretchSamples = 512;

using Stretch = Eigen::Array<float, Eigen::Dynamic, 1, 0, kStretchSamples>;

// With the count known, the compiler does it by shuffles.
template <int Channels>
void interleave(const float* planar, int samples, float* __restrict to, int channels = Channels) {
  const int count = Channels > 0 ? Channels : channels;
  for (int i = 0; i < samples; ++i) {
    for (int c = 0; c < count; ++c) to[i * count + c] = planar[c * samples + i];
  }
}

void interleave(const float* planar, int samples, int channels, float* to) {
  if (channels == 2) return interleave<2>(planar, samples, to);
  if (channels == 4) return interleave<4>(planar, samples, to);
  if (channels == 8) return interleave<8>(planar, samples, to);
  interleave<0>(planar, samples, to, channels);
}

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
    const int channels = recording_.channels();
    Eigen::ArrayXXf all;  // (samples x [source, then the residual][channel])
    Eigen::ArrayXf mixture;
    float peak = 0;
    for (std::int64_t at = std::max(chunk.start, start_); at < end; at += kStretchSamples) {
      const Chunk stretch{chunk.index, at,
                          static_cast<int>(std::min<std::int64_t>(kStretchSamples, end - at))};
      all.resize(stretch.samples, (sources_ + 1) * channels);
      for (int c = 0; c < channels; ++c) {
        Parts signals(&all(0, c), stretch.samples, sources_ + 1, channels * stretch.samples);
        recording_.original(stretch, c, mixture);
        peak = std::max(peak, compose(stretch, c, mixture, signals));
        if (std::min(kept.first, kept.second) == 1) continue;
        const auto ramp = Eigen::ArrayXf::LinSpaced(chunk.samples, kept.first, kept.second)
                              .segment(at - chunk.start, stretch.samples);
        for (int n = 0; n < sources_; ++n)
          signals.col(n) = ramp * signals.col(n) + (1 - ramp) * mixture / sources_;
        signals.col(sources_) *= ramp;
      }
      store(stretch, all);
    }
    return peak;
  }

 private:
  // One channel of each image, then of the residual.
  using Parts = Eigen::Map<Eigen::ArrayXXf, 0, Eigen::OuterStride<>>;

  // Calls use(samples) for each row that the channel takes of a part, unless it is silent there.
  template <class Use>
  void for_rows(Chunk stretch, int channel, int part, Use use) const {
    for (int u = 0; u < images_.channels; ++u) {
      const float weight = recording_.weight(channel, u);
      if (weight == 0) continue;
      const auto row = Eigen::ArrayXf::Map(images_.row(part, u) + stretch.start, stretch.samples);
      if (row[0] != 0 || std::memcmp(row.data(), row.data() + 1, (row.size() - 1) * sizeof(float)))
        use(weight * row);
    }
  }

  // Returns the images' peak.
  float compose(Chunk stretch, int channel, const Eigen::ArrayXf& mixture, Parts signals) const {
    for (int n = 0; n < sources_; ++n) {
      if (!routings_[n].isolated || routings_[n].microphone != channel) continue;
      signals.setZero().col(n) = mixture;
      return mixture.abs().maxCoeff();
    }
    auto residual = signals.col(sources_);
    const float offset = sharers_ > 0 ? static_cast<float>(recording_.offsets[channel]) : 0;
    residual = mixture - offset;
    std::bitset<kMaxSources> sounding;
    for (int n = 0; n < sources_; ++n) {
      const float base = routings_[n].isolated ? 0 : offset / sharers_;
      signals.col(n).setConstant(base);
      for (const int part : routings_[n].parts) {
        for_rows(stretch, channel, part, [&](const auto& row) {
          signals.col(n) += row, residual -= row, sounding[n] = true;
        });
      }
    }
    if (sharers_ > 0 && (shared_.noise || shared_.unclaimed)) {
      share_out(stretch, channel, signals);
      sounding.set();
    }
    float peak = 0;
    for (int n = 0; n < sources_; ++n)
      peak =
          std::max(peak, sounding[n] ? signals.col(n).abs().maxCoeff() : std::abs(signals(0, n)));
    return peak;
  }

  void share_out(Chunk stretch, int channel, Parts signals) const {
    auto residual = signals.col(sources_);
    Stretch given = Stretch::Zero(stretch.samples);
    if (images_.has_residual && shared_.noise != shared_.unclaimed)
      for_rows(stretch, channel, images_.sources, [&](const auto& row) { given += row; });
    if (shared_.unclaimed) given = residual - given;
    residual -= given;
    for (int n = 0; n < sources_; ++n) {
      if (!routings_[n].isolated) signals.col(n) += given * (1.0f / sharers_);
    }
  }

  void store(Chunk stretch, const Eigen::ArrayXXf& all) const {
    const int channels = recording_.channels();
    const std::int64_t at = stretch.start - start_;
    const auto store_part = [&](int n, float* first) {
      interleave(&all(0, n * channels), stretch.samples, channels, first + at * channels);
    };
    for (int n = 0; n < sources_; ++n) {
      if (to_.images) store_part(n, to_.images + n * to_.samples * channels);
      if (to_.sources)
        Eigen::ArrayXf::Map(to_.sources + n * to_.samples + at, stretch.samples) =
            all.col(n * channels + routings_[n].microphone);
    }
    if (to_.residual) store_part(sources_, to_.residual);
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
