#include "stream/turn_filter.hpp"

#include "dsp/framing.hpp"
#include "stream/bands.hpp"

namespace mbica::detail {
namespace {

constexpr float kSpeechFromHz = 100, kSpeechToHz = 7000;
constexpr float kLeastFrameNoise = 1e-9f,
                kMostFrameNoise = 1e4f;  // a frame is scaled to unit power
constexpr int kPriorRounds = 4, kVarianceRounds = 5;
constexpr float kLeastBias = 0.02f, kHeldExponent = 0.25f, kTalkExponent = 0.3f;
constexpr float kPriorHoldSeconds = 0.5f;
constexpr float kLiveHalvingPrior = 0.004f;  // at which each round halves a talker's variances
constexpr float kStrangerLead = 0.5f, kStrangerRamp = 0.1f, kLeastStrangerBias = 0.8f;
constexpr float kEnergySeconds = 10;
constexpr float kSpeakingShare = 0.1f;  // of a frame

}  // namespace

TurnFilter::TurnFilter(const StreamTiming& timing, int channels, const Shapes& shapes)
    : kernels_(choose_kernels()),
      shapes_(shapes),
      hop_(timing.hop),
      hops_in_frame_(timing.turn_hop / hop_),
      kept_(timing.turn_kept),
      delay_(timing.latency - kept_),
      hop_s_(1.0f * timing.turn_hop / timing.sample_rate),
      fft_(timing.turn_length),
      scratch_(fft_.make_scratch()),
      first_speech_bin_(kSpeechFromHz * fft_.length() / timing.sample_rate),
      speech_bins_(std::min(0.5f, kSpeechToHz / timing.sample_rate) * fft_.length() -
                   first_speech_bin_),
      analysis_(lopsided_window(fft_.length(), kept_ / 2)),
      synthesis_(Eigen::ArrayXf::Zero(fft_.length())),
      overlap_(make_window(Window::kSine, kept_).square() * 2 * timing.turn_hop / kept_),
      frame_(fft_.length()),
      floor_(fft_.bins(), hop_s_),
      placement_(channels, shapes.ready().size(), ceil_div(timing.fade_hops, hops_in_frame_)) {
  const int bins = fft_.bins(), bands = ceil_div(bins, kLanes),
            outputs = static_cast<int>(shapes.ready().size()), classes = outputs + 1;
  synthesis_.tail(kept_) = overlap_ / analysis_.tail(kept_);
  banded_.resize(2 * bands * channels);
  least_noise_.resize(bands * channels * channels);
  for (int band = 0; band < bands; ++band)
    add_to_diagonal(kLeastFrameNoise, channels, &least_noise_[band * channels * channels]);
  model_ = {};
  model_.bins = bins;
  model_.channels = channels;
  model_.sources = outputs;
  model_.varying = model_.classes = classes;
  model_.shapes = shapes.shapes();
  model_.scaled = shapes.scaled();
  model_.noise = least_noise_.data();
  spectra_.setZero(bins, channels);
  images_.setZero(bins, outputs * channels);
  spectrum_.setZero(bins);
  for (Eigen::ArrayXf* values : {&noise_, &totals_}) values->setZero(bins);
  bin_powers_.setZero(bands * kLanes);
  votes_.setZero(speech_bins_);
  ones_.setOnes((bands + 2) * kLanes, classes);
  next_variances_ = variances_ = 0 * ones_;
  pending_.resize(kept_, outputs);
  finished_.setZero(hop_, outputs);
  reset();
}

void TurnFilter::reset() {
  forget_samples();
  floor_.reset();
  placement_.reset();
  energies_.setZero(model_.sources, model_.channels);
}

void TurnFilter::forget_samples() {
  pending_.setZero();
  held_ = powers_ = ByOutput::Zero(model_.sources);
  hops_ = 0;
}

const Eigen::ArrayXXf& TurnFilter::filter(const Hearing& input, float talk, bool denoise) {
  if (hops_ == 0) filter_frame(input, talk, denoise);
  hops_ = (hops_ + 1) % hops_in_frame_;
  finished_ = pending_.topRows(hop_);
  for (auto output : pending_.colwise())
    std::fill(std::copy(output.data() + hop_, output.data() + kept_, output.data()),
              output.data() + kept_, 0.0f);
  return finished_;
}

void TurnFilter::filter_frame(const Hearing& input, float talk, bool denoise) {
  for (int m = 0; m < model_.channels; ++m) {
    fft_.forward(input.raw.last(fft_.length(), delay_).col(m).data(), analysis_.data(),
                 &spectra_(0, m), scratch_);
  }
  kernels_.spectrum_powers(floats(Frame{spectra_.data(), model_.bins}), model_.channels,
                           model_.bins, bin_powers_.data());
  const float power = bin_powers_.head(model_.bins).mean();
  if (power > kLeastFramePower) floor_.follow(bin_powers_.data(), talk);
  const float unit = std::max(power, kLeastFramePower), scale = std::sqrt(unit);
  Eigen::ArrayXf::Map(floats(spectra_.data()), 2 * spectra_.size()) *= 1 / scale;
  bin_powers_ = bin_powers_ * (1 / unit / model_.channels) + kLeastFrameNoise;
  noise_ = floor_.powers().min(kMostFrameNoise * unit) *
               (NoiseFloor::kMeanOverFloor / unit / model_.channels) +
           kLeastFrameNoise;
  find_images(talk);
  measure_images(scale);

  placement_.set_first_microphone(input.meters.first_live_microphone());
  placement_.choose(energies_);
  placement_.fade();
  const float talkers = shapes_.ready().sum();
  for (int n = 0; n < model_.sources; ++n) {
    const float noise_share = talkers > 0 ? shapes_.ready()[n] / talkers : n == 0;
    if (powers_[n] > 0 || noise_share > 0) add_output(n, input, scale, denoise ? 0 : noise_share);
  }
}

VarianceRows TurnFilter::variance_rows(Eigen::ArrayXXf& rows) const {
  return {&rows(kLanes, 0), rows.rows()};
}

// The share of the band of speech that each class has, by expectation-maximisation. Whoever has
// just spoken is likelier to go on. The variances must hold the likelihoods.
TurnFilter::ByClass TurnFilter::find_priors(float talk) {
  const auto speech = [&](const auto& bins) {
    return bins.segment(first_speech_bin_, speech_bins_);
  };
  ByClass bias(model_.classes), shares = ByClass::Ones(model_.classes);
  const int stranger = shapes_.stranger();
  ByOutput expected = shapes_.ready();
  // The more channels, the less a stranger's broad shape takes from those who are known.
  if (stranger != kNobody)
    expected[stranger] = std::max(kLeastStrangerBias, (model_.channels + 1) / 5.0f);
  bias << expected * (held_ + kLeastBias).pow(kHeldExponent) *
              std::pow(talk + kLeastBias, kTalkExponent),
      1;
  votes_ = speech(bin_powers_) / (speech(bin_powers_) + speech(noise_));
  const float voters = votes_.sum();
  auto totals = totals_.head(speech_bins_);
  for (int round = 0; round < kPriorRounds; ++round) {
    const ByClass priors = bias * (shares + kLeastPrior);
    totals.setConstant(1e-30f);
    for (int k = 0; k < model_.classes; ++k) totals += priors[k] * speech(row(variances_, k));
    totals = votes_ / totals;
    for (int k = 0; k < model_.classes; ++k)
      shares[k] = priors[k] * (totals * speech(row(variances_, k))).sum() / voters;
  }
  held_ = shares.head(model_.sources)
              .max(std::exp(-hop_s_ / kPriorHoldSeconds) * held_)
              .max(kLeastPrior);
  if (stranger != kNobody) {
    // A stranger gets nothing of a frame unless it is mostly theirs.
    const float others = (shapes_.ready() * shares.head(model_.sources)).sum();
    const float lead = talk * shares[stranger] / (shares[stranger] + others + kLeastBias);
    bias[stranger] *= std::clamp((lead - kStrangerLead) / kStrangerRamp, 0.0f, 1.0f);
  }
  return bias * (shares + kLeastPrior);
}

void TurnFilter::find_images(float talk) {
  Lanes* const frame = banded_.data();
  kernels_.split_bands(floats(Frame{spectra_.data(), model_.bins}), model_.channels, model_.bins,
                       2 * model_.channels, frame);
  const int noise_class = model_.sources;
  kernels_.first_variances(model_, frame, ones_.data(), variance_rows(variances_));
  // With many channels, the likelihoods are surer than shapes of people who move deserve.
  if (model_.channels > 4) variances_ = variances_.sqrt();
  ByClass priors = find_priors(talk);
  float most_swell = kMostSwell / std::min(1.0f, talk * talk + 1e-4f);
  // Until somebody is known, the first output takes whatever speaks.
  if (shapes_.ready().sum() == 0) {
    priors[0] = talk * talk * priors[noise_class];
    most_swell = std::max(1.0f, most_swell / (2 * kMostSwell));
  }

  totals_.setConstant(1e-30f);
  for (int k = 0; k < model_.classes; ++k) totals_ += priors[k] * row(variances_, k);
  totals_ = bin_powers_.head(model_.bins) / totals_;
  for (int k = 0; k < model_.classes; ++k) row(variances_, k) *= priors[k] * totals_;

  const ByClass shrinking = priors / (priors + kLiveHalvingPrior);
  for (int round = 0;; ++round) {
    for (int k = 0; k < model_.sources; ++k) variances_.col(k) *= shrinking[k];
    row(variances_, noise_class) =
        row(variances_, noise_class).max(noise_).min(most_swell * noise_);
    if (round == kVarianceRounds) break;
    kernels_.improve_variances(model_, frame, variance_rows(variances_),
                               variance_rows(next_variances_));
    variances_.swap(next_variances_);
  }
  kernels_.full_rank_images(model_, frame, variance_rows(variances_),
                            floats(OutputFrame{images_.data(), model_.bins}));
}

// A talker's energies forget only while they speak.
void TurnFilter::measure_images(float scale) {
  for (int n = 0; n < model_.sources; ++n) {
    const auto energy_at = [&](int m) -> double {
      const float* image = floats(&images_(0, n * model_.channels + m));
      const float energy = Eigen::VectorXf::Map(image, 2 * model_.bins).squaredNorm();
      return std::isfinite(energy) ? energy : 0;
    };
    double own[kMaxStreamChannels], total = 0;
    for (int m = 0; m < model_.channels; ++m) total += own[m] = energy_at(m);
    const double share = std::min(1.0, total / model_.bins),
                 rate = share * share * hop_s_ / kEnergySeconds,
                 unit = std::pow(1.0 * scale / fft_.length(), 2);
    for (int m = 0; m < model_.channels; ++m)
      energies_(n, m) += rate * (unit * own[m] - energies_(n, m));
    // A stranger's last as long as they speak, so that their first words have their own microphone.
    energies_.row(n) *=
        shapes_.ready()[n] > 0 || (n == shapes_.stranger() && share > kSpeakingShare);
    powers_[n] = static_cast<float>(unit * own[placement_.microphone(n)]);
  }
}

void TurnFilter::add_output(int output, const Hearing& input, float scale, float noise_share) {
  spectrum_.setZero();
  for (int m = 0; m < model_.channels; ++m) {
    const float weight = placement_.weights()(m, output), of_noise = weight * noise_share;
    if (weight == 0) continue;
    spectrum_ += weight * scale * images_.col(output * model_.channels + m);
    if (of_noise == 0) continue;
    // The noise is what the talkers leave.
    for (int n = 0; n < model_.sources; ++n)
      spectrum_ -= of_noise * scale * images_.col(n * model_.channels + m);
    pending_.col(output) += of_noise * overlap_ * input.raw.last(kept_, delay_).col(m);
  }
  fft_.add_inverse(spectrum_.data(), synthesis_.data(), frame_.setZero().data(), scratch_);
  if (std::isfinite(frame_.sum())) pending_.col(output) += frame_.tail(kept_);
}

}  // namespace mbica::detail
