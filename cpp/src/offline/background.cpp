#include "offline/background.hpp"

#include "dsp/stft.hpp"

namespace mbica::detail {
namespace {

constexpr int kLeastRateHz = 11025;
// Of an output's amplitude in the turns of the place where it is loudest.
constexpr float kEvenShare = 0.65f;
constexpr float kMostCorrelation = 0.45f;  // with the others; echoes and movement reach 0.6

// The low bins alone are a recording at a lower rate.
Settings at_low_rate(Settings settings) {
  const int factor =
      std::clamp(settings.sample_rate / kLeastRateHz, 1, settings.window_length / kMinWindowLength);
  settings.sample_rate /= factor;
  settings.window_length /= factor;
  settings.hop_length = ceil_div(settings.hop_length, factor);
  return settings;
}

// (outputs x places): each output's mean amplitude while that place has the floor.
Eigen::ArrayXXf in_solos(const Eigen::ArrayXXf& amplitudes, const Pass& pass, const Guide& guide) {
  Eigen::ArrayXXf sums = Eigen::ArrayXXf::Zero(amplitudes.rows(), guide.places);
  Eigen::ArrayXf counts = Eigen::ArrayXf::Zero(guide.places);
  for (const Solo& solo : guide.solos) {
    for (int t = 0; t < amplitudes.cols(); ++t) {
      if (pass.observed[t] < solo.start || solo.end < pass.observed[t] + pass.length) continue;
      sums.col(solo.place) += amplitudes.col(t);
      ++counts[solo.place];
    }
  }
  return sums.rowwise() / counts.max(1.0f).transpose();
}

float correlation(Eigen::ArrayXf a, Eigen::ArrayXf b) {
  a -= a.mean();
  b -= b.mean();
  return a.matrix().normalized().dot(b.matrix().normalized());
}

}  // namespace

bool has_background(const Signals& mixture, const Analysis& analysis, Options options,
                    Workers& workers) {
  options.linear = true;
  const Plan plan = make_plan(analysis, options);
  const Pass& pass = plan.passes.back();
  const Settings settings = at_low_rate(plan.settings);
  const int slots = static_cast<int>(pass.observed.size());
  IcaTuning quick;
  quick.refine_again = quick.share_outputs = false;
  LinearFilters unused;
  Demixing ica(settings, plan.count, slots, quick, unused);
  Stft stft(mixture, analysis.gate.samples(), pass.window, pass.length, pass.hop, workers);
  stft.visit(pass.observed, [&](auto... frame) { ica.observe(frame...); });
  ica.fit(slots, workers);
  const int outputs = ica.outputs().sources, bins = settings.window_length / 2 + 1;
  if (outputs <= analysis.guide.places) return false;

  // A talker who sways takes several outputs too, but each is either silent in the others'
  // turns, or rises and falls with them.
  Eigen::ArrayXXf amplitudes(outputs, slots);
  Rows<std::complex<float>> images(workers.count(), outputs * mixture.size() * bins);
  stft.visit(pass.observed, [&](int slot, Frame frame, int worker) {
    ica.apply(slot, frame, {images[worker], bins}, worker);
    amplitudes.col(slot) = Eigen::ArrayXXcf::Map(images[worker], mixture.size() * bins, outputs)
                               .abs2()
                               .sqrt()
                               .colwise()
                               .sum();
  });
  const Eigen::ArrayXXf levels = in_solos(amplitudes, pass, analysis.guide);
  const Eigen::ArrayXf all = amplitudes.colwise().sum();
  for (int n = 0; n < outputs; ++n) {
    const bool even = levels.row(n).minCoeff() > kEvenShare * levels.row(n).maxCoeff();
    const Eigen::ArrayXf own = amplitudes.row(n);
    if (even && correlation(own, all - own) < kMostCorrelation) return true;
  }
  return false;
}

}  // namespace mbica::detail
