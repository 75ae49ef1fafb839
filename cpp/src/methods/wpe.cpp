#include "methods/wpe.hpp"

#include <algorithm>
#include <optional>

#include "bins/bin_matrices.hpp"
#include "bins/whitening.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

constexpr float kSilentLanePower = 1e-25f;

int in_blocks(int order) { return ceil_div(order, kPredictionBlock) * kPredictionBlock; }

// The room that a thread needs for one round.
struct Workspace {
  Workspace(const Spectra& spectra, const WpeSettings& settings)
      : stride(in_blocks(settings.taps * spectra.channels)),
        powers(spectra.frames),
        weights(spectra.frames + 2 * kWeightMargin),
        covariance(std::size_t{2} * stride * stride),
        cross(2 * spectra.channels * stride) {}

  int stride;
  std::vector<Lanes> powers, weights, covariance, cross;
};

// 16 adjacent bins. The past is whitened, or floats could not resolve close microphones.
class Band {
 public:
  Band(const Spectra& spectra, const WpeSettings& settings)
      : kernels_(choose_kernels()),
        spectra_(spectra),
        settings_(settings),
        channels_(spectra.channels),
        lead_(settings.delay + settings.taps - 1),
        past_(2 * (std::size_t{1} * channels_ * (lead_ + spectra.frames + kPredictionBlock + 1) +
                   kPredictionBlock)),
        errors_(std::size_t{2} * channels_ * spectra.frames),
        variances_(spectra.frames) {}

  void read(int first_bin) {
    first_bin_ = first_bin;
    gather(kernels_, spectra_, select_bins(0, 1), Tiling::of_bands(spectra_.bins),
           first_bin / kLanes, errors_.data());
    std::vector<DoubleLanes> moments(channels_ * channels_);
    std::vector<Lanes> whitener(2 * moments.size()), colouring(whitener.size());
    kernels_.covariance(errors_.data(), spectra_.frames, channels_, moments.data());
    find_whitener(moments.data(), channels_, channels_, whitener.data(), colouring.data());
    for (std::ptrdiff_t t = 0; t < spectra_.frames; ++t) {
      kernels_.multiply(whitener.data(), &errors_[2 * t * channels_], channels_, channels_, 1,
                        &past_[2 * (lead_ + t) * channels_]);
    }
  }

  // Of each frame, from what is left so far. Returns each bin's largest.
  LaneArray estimate_variances(Workspace& room) {
    const int frames = spectra_.frames;
    for (std::ptrdiff_t t = 0; t < frames; ++t) {
      LaneArray power = LaneArray::Zero();
      for (int i = 0; i < 2 * channels_; ++i)
        power += array_of(errors_[2 * t * channels_ + i]).square();
      array_of(room.powers[t]) = power;
    }
    loudest_ = LaneArray::Constant(kSilentLanePower);
    for (int t = 0; t < frames; ++t) {
      const int first = t - std::min(t, settings_.context),
                last = t + std::min(frames - 1 - t, settings_.context);
      LaneArray sum = LaneArray::Zero();
      for (int other = first; other <= last; ++other) sum += array_of(room.powers[other]);
      loudest_ = loudest_.max(array_of(variances_[t]) = sum / (last - first + 1));
    }
    return loudest_;
  }

  // One round, in which each frame counts by the reciprocal of its variance.
  void predict(int round, const LaneArray& least_variance, Workspace& room) {
    const float share =
        std::sqrt(std::min(1.0f, settings_.first_shortened_bin / (first_bin_ + kLanes / 2.0f))) *
        (round + 1 < settings_.rounds ? settings_.early_share : 1);
    const int frames = spectra_.frames, taps = static_cast<int>(std::ceil(share * settings_.taps)),
              order = taps * channels_;
    Lanes* weights = &room.weights[kWeightMargin];
    LaneArray unit = loudest_.max(least_variance).sqrt();
    unit.tail(kLanes - lanes()).setZero();
    for (int t = 0; t < frames; ++t)
      array_of(weights[t]) = unit / array_of(variances_[t]).max(least_variance);
    if (!settings_.whole_start) std::fill_n(weights, std::min(lead_, frames), Lanes{});
    kernels_.predict_round({frames, channels_, order, in_blocks(order),
                            &past_[2 * (settings_.taps - taps) * channels_], errors_.data(),
                            room.covariance.data(), room.cross.data()},
                           weights);
  }

  void write(std::complex<float>* dry) {
    // Whether bins or frames lie in a row, a block uses whole cache lines.
    constexpr int kBlockFrames = 8;
    for (int start = 0; start < spectra_.frames; start += kBlockFrames) {
      const int end = std::min(spectra_.frames, start + kBlockFrames);
      for (int m = 0; m < channels_; ++m) {
        for (int lane = 0; lane < lanes(); ++lane) {
          auto* row = dry + m * spectra_.channel_stride + (first_bin_ + lane) * spectra_.bin_stride;
          for (std::ptrdiff_t t = start; t < end; ++t)
            row[t * spectra_.frame_stride] = complex_at(errors_.data(), t * channels_ + m, lane);
        }
      }
    }
  }

 private:
  int lanes() const { return std::min(kLanes, spectra_.bins - first_bin_); }

  const Kernels& kernels_;
  const Spectra& spectra_;
  const WpeSettings& settings_;
  int channels_, lead_, first_bin_ = 0;
  std::vector<Lanes> past_, errors_, variances_;
  LaneArray loudest_ = LaneArray::Zero();
};

}  // namespace

void dereverberate(const Spectra& spectra, const WpeSettings& settings, std::complex<float>* dry,
                   Workers& workers) {
  std::vector<Workspace> rooms(workers.count(), {spectra, settings});
  std::vector<Band> bands(workers.count(), {spectra, settings});
  workers.run({ceil_div(spectra.bins, kLanes), [&](int number, int worker) {
                 Band& band = bands[worker];
                 Workspace& room = rooms[worker];
                 band.read(number * kLanes);
                 for (int round = 0; round < settings.rounds; ++round)
                   band.predict(round, settings.least_power * band.estimate_variances(room), room);
                 band.write(dry);
               }});
}

void dereverberate_with_one_floor(const Spectra& spectra, const WpeSettings& settings,
                                  std::complex<float>* dry, Workers& workers) {
  const int count = ceil_div(spectra.bins, kLanes);
  std::vector<Workspace> rooms(workers.count(), {spectra, settings});
  std::vector<std::optional<Band>> bands(count);
  std::vector<float> loudest(count);
  workers.run({count, [&](int number, int worker) {
                 Band& band = bands[number].emplace(spectra, settings);
                 band.read(number * kLanes);
                 loudest[number] = band.estimate_variances(rooms[worker]).maxCoeff();
               }});
  for (int round = 0; round < settings.rounds; ++round) {
    const float least = settings.least_power * *std::max_element(loudest.begin(), loudest.end());
    workers.run({count, [&](int number, int worker) {
                   bands[number]->predict(round, LaneArray::Constant(least), rooms[worker]);
                   loudest[number] = bands[number]->estimate_variances(rooms[worker]).maxCoeff();
                 }});
  }
  workers.run({count, [&](int number, int) { bands[number]->write(dry); }});
}

void Dereverberation::fit(int slots, Workers& workers) {
  // With too few frames for each coefficient, the prediction would take the speech itself.
  constexpr int kFramesPerCoefficient = 8, kMostOrder = 96, kMostTaps = 40;
  WpeSettings settings;
  settings.taps =
      std::clamp(std::min(kMostOrder, slots / kFramesPerCoefficient) / channels_, 1, kMostTaps);
  settings.delay = 7;  // 56 ms
  settings.context = 1;
  settings.early_share = 0.33f;
  settings.first_shortened_bin = static_cast<int>(1000 * kDereverbSeconds);  // 1 kHz
  settings.least_power = 1e-5f;  // or pauses would count for more than speech
  dereverberate(frames_.first(slots), settings, frames_[0].first, workers);
}

void Dereverberation::apply(int index, Frame, OutputFrame images, int) {
  for (int m = 0; m < channels_; ++m) std::copy_n(frames_[index][m], bins_, images[m]);
}

}  // namespace mbica::detail
