#include <Eigen/LU>
#include <algorithm>
#include <limits>

#include "base/quantile.hpp"
#include "base/refusals.hpp"
#include "dsp/framing.hpp"
#include "mbica/talkers.hpp"

namespace mbica {
namespace {

using namespace detail;

constexpr double kDelayFrameSeconds = 0.048, kTimedFromHz = 200, kTimedToHz = 6000;
constexpr double kLongestDelaySeconds = 0.02;
constexpr int kSpellFrames = 40;  // half a second, in which a talker stays put
constexpr std::size_t kMostSpells = 48;
constexpr double kLeastSpellEnergy = 0.03;  // of a spell, against the loud ones
constexpr int kFineLags = 4096;             // in a frame: 12 microseconds each
constexpr double kSoundMetresPerSecond = 343;
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// An even spread of those in which the source speaks.
std::vector<std::size_t> choose_spells(Input image, int channel, std::size_t length) {
  std::vector<double> energies(ceil_div(image.samples(), length));
  for (std::size_t i = 1; i < image.samples(); ++i)
    energies[i / length] += std::pow(double{image(i, channel)} - image(i - 1, channel), 2);
  double sum = 0, squares = 0;
  for (const double energy : energies) sum += energy, squares += energy * energy;
  std::vector<std::size_t> loud, chosen;
  for (std::size_t spell = 0; spell < energies.size(); ++spell) {
    if (energies[spell] * sum > kLeastSpellEnergy * squares) loud.push_back(spell * length);
  }
  const std::size_t count = std::min(loud.size(), kMostSpells);
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(loud[i * loud.size() / count]);
  return chosen;
}

class Correlator {
 public:
  Correlator(Input image, int sample_rate)
      : image_(image),
        length_(fft_length(kDelayFrameSeconds * sample_rate)),
        frame_s_(static_cast<double>(length_) / sample_rate),
        framing_(Window::kSine, length_, length_ / 4, spell_samples()),
        fine_(kFineLags) {}

  int spell_samples() const { return (kSpellFrames + 3) * length_ / 4; }

  // (bins x frames), at a peak of one.
  Eigen::ArrayXXcf analyse(std::size_t start, int channel) const {
    Eigen::ArrayXf samples = Eigen::ArrayXf::Zero(spell_samples());
    for (std::size_t i = start; i < std::min<std::size_t>(image_.samples(), start + samples.size());
         ++i)
      samples[i - start] = image_(i, channel);
    samples /= samples.abs().maxCoeff() + std::numeric_limits<float>::min();
    Framing::Scratch scratch = framing_.make_scratch();
    Eigen::ArrayXXcf spectra(framing_.bins(), kSpellFrames);
    for (int t = 0; t < kSpellFrames; ++t)
      framing_.analyse(samples.data(), t * length_ / 4, &spectra(0, t), scratch);
    return spectra;
  }

  // The delay in seconds, and the height of its peak. Phases alone count, and most at onsets,
  // before any echo has come.
  std::pair<double, double> find_peak(const Eigen::ArrayXXcf& own,
                                      const Eigen::ArrayXXcf& reference) const {
    const int first = static_cast<int>(kTimedFromHz * frame_s_),
              bins = std::min(length_ / 2, static_cast<int>(kTimedToHz * frame_s_)) - first;
    const Eigen::ArrayXXcf cross = (own * reference.conjugate()).middleRows(first, bins);
    const Eigen::ArrayXXf sizes = cross.abs2().sqrt() + 1e-12f;
    constexpr int kLater = kSpellFrames - 2;
    const Eigen::ArrayXXf onsets =
        (1 - sizes.leftCols(kLater) / sizes.rightCols(kLater)).max(0.0f).square().square();
    Eigen::ArrayXcf spectrum = Eigen::ArrayXcf::Zero(fine_.bins());
    spectrum.segment(first, bins) = ((cross / sizes).rightCols(kLater) * onsets).rowwise().sum();
    Eigen::ArrayXf correlation = Eigen::ArrayXf::Zero(kFineLags);
    const Eigen::ArrayXf flat = Eigen::ArrayXf::Ones(kFineLags);
    Fft::Scratch scratch = fine_.make_scratch();
    fine_.add_inverse(spectrum.data(), flat.data(), correlation.data(), scratch);

    // A microphone may be inverted.
    const auto at = [&](int lag) { return std::abs(correlation[(lag + kFineLags) % kFineLags]); };
    const int reach =
        std::min(kFineLags / 2 - 2, static_cast<int>(kLongestDelaySeconds / frame_s_ * kFineLags));
    int best = 0;
    for (int lag = -reach; lag <= reach; ++lag) best = at(lag) > at(best) ? lag : best;
    const double bend = 2 * at(best) - at(best - 1) - at(best + 1) + 1e-12;
    return {(best + (at(best + 1) - at(best - 1)) / (2 * bend)) * frame_s_ / kFineLags, at(best)};
  }

 private:
  Input image_;
  int length_;
  double frame_s_;
  Framing framing_;
  Fft fine_;
};

}  // namespace

std::vector<double> find_delays_s(Input image, int sample_rate, int reference) {
  require(!image.is_null(), Cause::kFormat, "the image is a null pointer");
  check_sample_rate(sample_rate);
  check_range("the reference channel", reference, 0, image.channels() - 1);
  const Correlator correlator(image, sample_rate);
  std::vector<std::vector<std::pair<double, double>>> peaks(image.channels());
  for (const std::size_t start : choose_spells(image, reference, correlator.spell_samples())) {
    const Eigen::ArrayXXcf first = correlator.analyse(start, reference);
    for (int c = 0; c < image.channels(); ++c) {
      const auto [delay_s, height] =
          c == reference ? std::pair(0.0, 1.0)
                         : correlator.find_peak(correlator.analyse(start, c), first);
      if (height > 0) peaks[c].emplace_back(delay_s, height);
    }
  }
  std::vector<double> delays_s;
  for (auto& own : peaks) {
    delays_s.push_back(own.empty() ? kUnknown : weighted_median(own.begin(), own.end()));
  }
  return delays_s;
}

// A plane wave's way is the one that best explains the delays.
double azimuth(const std::vector<double>& delays_s,
               const std::vector<std::array<double, 3>>& positions_m) {
  require(delays_s.size() == positions_m.size(), Cause::kFormat, "there are ", delays_s.size(),
          " delays for each source, but ", positions_m.size(), " positions");
  Eigen::MatrixXd rows(delays_s.size(), 4);
  Eigen::Index count = 0;
  for (std::size_t m = 0; m < delays_s.size(); ++m) {
    const auto [x, y, z] = positions_m[m];
    require(std::isfinite(x + y + z), Cause::kNotFinite, "the positions must be finite");
    if (std::isfinite(delays_s[m]))
      rows.row(count++) << x, y, z, -kSoundMetresPerSecond * delays_s[m];
  }
  if (count < 2) return kUnknown;
  rows = (rows.topRows(count).rowwise() - rows.topRows(count).colwise().mean()).eval();
  const Eigen::Matrix4d moments = rows.transpose() * rows;
  const Eigen::Matrix2d level = moments.topLeftCorner<2, 2>();
  if (level.trace() <= 0) return kUnknown;
  constexpr double kFlat = 1e-4;  // an extent of a hundredth of the whole tells nothing
  const Eigen::Matrix3d spread =
      moments.topLeftCorner<3, 3>() + kFlat * level.trace() * Eigen::Matrix3d::Identity();
  Eigen::Vector2d way = (spread.inverse() * moments.topRightCorner<3, 1>()).head<2>();
  if (level.determinant() < kFlat * level.trace() * level.trace()) {
    const Eigen::Vector2d line = (rows.row(count - 1) - rows.row(0)).head<2>().normalized();
    const double along = std::clamp(way.dot(line), -1.0, 1.0);
    way = along * line + std::sqrt(1 - along * along) * Eigen::Vector2d(-line.y(), line.x());
  }
  return std::atan2(way.y(), way.x()) * 180 / static_cast<double>(EIGEN_PI);
}

}  // namespace mbica
