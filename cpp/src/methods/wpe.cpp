#include "methods/wpe.hpp"

#include "bins/bin_matrices.hpp"
#include "bins/whitening.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

constexpr float kSilentPower = 1e-25f;

// The work on 16 adjacent bins. The past is whitened, or floats could not resolve close
// microphones.
class BandPredictor {
 public:
  BandPredictor(const Spectra& spectra, const WpeSettings& settings)
      : kernels_(choose_kernels()),
        spectra_(spectra),
        settings_(settings),
        channels_(spectra.channels),
        lead_(settings.delay + settings.taps - 1),
        order_(settings.taps * channels_),
        stride_(ceil_div(order_, kPredictionBlock) * kPredictionBlock),
        past_(2 * (std::size_t{1} * channels_ * (lead_ + spectra.frames + kPredictionBlock + 1) +
                   kPredictionBlock)),
        errors_(std::size_t{2} * channels_ * spectra.frames),
        powers_(spectra.frames),
        weights_(spectra.frames + 2 * kWeightMargin),
        covariance_(std::size_t{2} * stride_ * stride_),
        cross_(2 * channels_ * stride_),
        whitener_(2 * channels_ * channels_),
        colouring_(whitener_.size()),
        moments_(channels_ * channels_) {}

  void run(int first_bin, std::complex<float>* dry) {
    const int frames = spectra_.frames;
    // All lanes choose the precision together, so spare ones must not hold an earlier band.
    if (first_bin + kLanes > spectra_.bins) std::fill(errors_.begin(), errors_.end(), Lanes{});
    for_entries(first_bin, [&](std::ptrdiff_t at, Lanes* lanes, int lane) {
      lanes[0].lane[lane] = spectra_.data[at].real();
      lanes[1].lane[lane] = spectra_.data[at].imag();
    });
    kernels_.covariance(errors_.data(), frames, channels_, moments_.data());
    find_whitener(moments_.data(), channels_, channels_, whitener_.data(), colouring_.data());
    for (std::ptrdiff_t t = 0; t < frames; ++t) {
      kernels_.multiply(whitener_.data(), &errors_[2 * t * channels_], channels_, channels_, 1,
                        &past_[2 * (lead_ + t) * channels_]);
    }
    const Prediction prediction{
        frames,         channels_,          order_,       stride_, past_.data(),
        errors_.data(), covariance_.data(), cross_.data()};
    for (int round = 0; round < settings_.rounds; ++round) {
      weigh();
      kernels_.predict_round(prediction, &weights_[kWeightMargin]);
    }
    for_entries(first_bin, [&](std::ptrdiff_t at, Lanes* lanes, int lane) {
      dry[at] = complex_at(lanes, 0, lane);
    });
  }

 private:
  template <class Body>
  void for_entries(int first_bin, Body body) {
    const int lanes = std::min(kLanes, spectra_.bins - first_bin);
    for (std::ptrdiff_t t = 0; t < spectra_.frames; ++t) {
      for (int m = 0; m < channels_; ++m) {
        const std::ptrdiff_t first = t * spectra_.frame_stride + m * spectra_.channel_stride +
                                     first_bin * spectra_.bin_stride;
        Lanes* entry = &errors_[2 * (t * channels_ + m)];
        for (int lane = 0; lane < lanes; ++lane)
          body(first + lane * spectra_.bin_stride, entry, lane);
      }
    }
  }

  // Each frame counts by the reciprocal of its variance.
  void weigh() {
    const int frames = spectra_.frames;
    for (std::ptrdiff_t t = 0; t < frames; ++t) {
      LaneArray power = LaneArray::Zero();
      for (int i = 0; i < 2 * channels_; ++i)
        power += array_of(errors_[2 * t * channels_ + i]).square();
      array_of(powers_[t]) = power;
    }
    Lanes* weights = &weights_[kWeightMargin];
    LaneArray loudest = LaneArray::Constant(kSilentPower);
    for (int t = 0; t < frames; ++t) {
      const int first = t - std::min(t, settings_.context),
                last = t + std::min(frames - 1 - t, settings_.context);
      LaneArray sum = LaneArray::Zero();
      for (int other = first; other <= last; ++other) sum += array_of(powers_[other]);
      loudest = loudest.max(array_of(weights[t]) = sum / (last - first + 1));
    }
    const LaneArray least = settings_.least_power * loudest, unit = loudest.sqrt();
    for (int t = 0; t < frames; ++t) array_of(weights[t]) = unit / array_of(weights[t]).max(least);
    if (!settings_.whole_start) std::fill_n(weights, std::min(lead_, frames), Lanes{});
  }

  const Kernels& kernels_;
  const Spectra& spectra_;
  const WpeSettings& settings_;
  int channels_, lead_, order_, stride_;
  std::vector<Lanes> past_, errors_, powers_, weights_, covariance_, cross_, whitener_, colouring_;
  std::vector<DoubleLanes> moments_;
};

}  // namespace

void dereverberate(const Spectra& spectra, const WpeSettings& settings, std::complex<float>* dry,
                   Workers& workers) {
  std::vector<BandPredictor> predictors(workers.count(), {spectra, settings});
  workers.run({ceil_div(spectra.bins, kLanes),
               [&](int band, int worker) { predictors[worker].run(band * kLanes, dry); }});
}

void Dereverberation::fit(int slots, Workers& workers) {
  // With too few frames for each coefficient, the prediction would take the speech itself.
  constexpr int kFramesPerCoefficient = 8, kMostOrder = 96, kMostTaps = 40;
  WpeSettings settings;
  settings.taps =
      std::clamp(std::min(kMostOrder, slots / kFramesPerCoefficient) / channels_, 1, kMostTaps);
  settings.delay = 7;  // 56 ms
  settings.context = 1;
  settings.least_power = 1e-5f;  // or pauses would count for more than speech
  dereverberate(frames_.first(slots), settings, frames_[0].first, workers);
}

void Dereverberation::apply(int index, Frame, OutputFrame images, int) {
  for (int m = 0; m < channels_; ++m) std::copy_n(frames_[index][m], bins_, images[m]);
}

}  // namespace mbica::detail
