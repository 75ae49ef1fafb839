#include "input/feeds.hpp"

#include <algorithm>
#include <optional>

#include "dsp/fft.hpp"

namespace mbica::detail {
namespace {

constexpr double kPathSeconds = 0.64;  // the delay and the room's echoes
// Sound crosses a table in less than the first.
constexpr double kLeastDelaySeconds = 0.025, kMostDelaySeconds = 0.32;
constexpr float kMostInStep = 0.9f;  // of two envelopes, as a correlation; an array's lie above
constexpr float kLeastPeak = 12;     // against what chance gives a correlation
constexpr float kOverSooner = 3;
constexpr float kMostLeft = 0.1f;  // of the power, where a path is cancelled
constexpr int kStepsInPath = 10, kPathRounds = 12;
constexpr int kFirstStretches = 2, kStretchesApart = 8;
constexpr double kLouder = 2;
constexpr int kFairTrialSteps = 200;               // 13 s of a loud feed
constexpr float kDoubts[] = {0.1f, 1e-2f, 1e-3f};  // the error that is expected, against the feed

// Signals in partitions as long as a path, for products with one by way of the FFT.
class Partitions {
 public:
  explicit Partitions(int sample_rate)
      : length_(fft_length(kPathSeconds * sample_rate)),
        fft_(2 * length_),
        scratch_(fft_.make_scratch()),
        flat_(Eigen::ArrayXf::Ones(2 * length_)) {}

  int length() const { return length_; }

  // (bins x partitions), of each partition followed by zeros.
  Eigen::ArrayXXcf analyse(const Eigen::Ref<const Eigen::ArrayXf>& signal) {
    return analyse(signal, length_);
  }
  // Of each partition followed by the next.
  Eigen::ArrayXXcf analyse_in_pairs(const Eigen::Ref<const Eigen::ArrayXf>& signal) {
    return analyse(signal, 2 * length_);
  }
  Eigen::ArrayXf convolve(const Eigen::ArrayXXcf& partitions, const Eigen::ArrayXf& taps,
                          Eigen::Index samples) {
    const Eigen::ArrayXcf response = analyse(taps);
    Eigen::ArrayXf sum = Eigen::ArrayXf::Zero((partitions.cols() + 1) * length_);
    for (Eigen::Index b = 0; b < partitions.cols(); ++b) {
      const Eigen::ArrayXcf product = partitions.col(b) * response;
      fft_.add_inverse(product.data(), flat_.data(), &sum[b * length_], scratch_);
    }
    return sum.head(samples);
  }
  // The start of its inverse transform.
  Eigen::ArrayXf taps_of(const Eigen::ArrayXcf& spectrum) {
    Eigen::ArrayXf taps = Eigen::ArrayXf::Zero(2 * length_);
    fft_.add_inverse(spectrum.data(), flat_.data(), taps.data(), scratch_);
    return taps.head(length_);
  }

 private:
  Eigen::ArrayXXcf analyse(const Eigen::Ref<const Eigen::ArrayXf>& signal, Eigen::Index span) {
    Eigen::ArrayXXcf spectra(fft_.bins(), ceil_div<Eigen::Index>(signal.size(), length_));
    Eigen::ArrayXf frame(2 * length_);
    for (Eigen::Index b = 0; b < spectra.cols(); ++b) {
      const auto count = std::min(span, signal.size() - b * length_);
      frame.setZero().head(count) = signal.segment(b * length_, count);
      fft_.forward(frame.data(), flat_.data(), &spectra(0, b), scratch_);
    }
    return spectra;
  }

  int length_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXf flat_;
};

auto row_of(const Recording& recording, int channel) {
  return Eigen::ArrayXf::Map(recording.rows[channel], recording.samples());
}

// A feed is in step with a microphone too while its host listens, but it has silent pauses.
bool is_array(const Recording& recording, int a, int b) {
  return recording.in_step(a, b) > kMostInStep &&
         (recording.lows.col(a) < recording.highs.col(a)).all();
}

// Speech falls with frequency, and its differences are nearly even.
Eigen::ArrayXf differences(const Eigen::Ref<const Eigen::ArrayXf>& signal) {
  Eigen::ArrayXf found = signal;
  found.tail(signal.size() - 1) -= 0.95f * signal.head(signal.size() - 1);
  return found;
}

Eigen::ArrayXf step_powers(const Eigen::ArrayXf& signal, int step) {
  Eigen::ArrayXf powers(ceil_div<Eigen::Index>(signal.size(), step));
  for (Eigen::Index i = 0; i < powers.size(); ++i)
    powers[i] = signal.segment(i * step, std::min<Eigen::Index>(step, signal.size() - i * step))
                    .square()
                    .mean();
  return powers;
}

// The mean over a path's length of steps, up to each.
Eigen::ArrayXf lingering(const Eigen::ArrayXf& values) {
  Eigen::ArrayXf sums = values;
  for (Eigen::Index lag = 1; lag < std::min<Eigen::Index>(kStepsInPath, values.size()); ++lag)
    sums.tail(values.size() - lag) += values.head(values.size() - lag);
  return sums / kStepsInPath;
}

Eigen::ArrayXf smoothed(const Eigen::ArrayXf& values) {
  return lingering(lingering(values).reverse()).reverse();
}

Eigen::ArrayXf by_sample(const Eigen::ArrayXf& by_step, int step, Eigen::Index samples) {
  return by_step.transpose().replicate(step, 1).eval().reshaped().head(samples);
}

}  // namespace

// A path shows as a late peak in the correlation of the phases.
void Feeds::find_paths(const Recording& recording, const std::vector<bool>& telling) {
  std::vector<int> channels = with_role(recording.choice.roles, Role::kIsolated);
  channels.insert(channels.end(), recording.usable().begin(), recording.usable().end());
  std::optional<Partitions> partitions;
  for (const int feed : channels) {
    for (const int c : channels) {
      const bool known = std::any_of(paths_.begin(), paths_.end(), [&](const Path& path) {
        return path.feed == feed && path.channel == c;
      });
      if (known || !telling[feed] || is_array(recording, feed, c)) continue;
      if (!partitions) partitions.emplace(sample_rate_);
      // The first few seconds in which the feed sounds are enough.
      constexpr int kPartitionsLookedAt = 12;
      Eigen::ArrayXcf sum = Eigen::ArrayXcf::Zero(partitions->length() + 1);
      int looked_at = 0;
      for (std::int64_t start = 0; start + 2 * partitions->length() <= recording.samples() &&
                                   looked_at < kPartitionsLookedAt;
           start += partitions->length()) {
        const auto own = row_of(recording, feed).segment(start, partitions->length());
        if (own.square().mean() < 1) continue;
        const Eigen::ArrayXcf cross =
            partitions
                ->analyse_in_pairs(row_of(recording, c).segment(start, 2 * partitions->length()))
                .col(0) *
            partitions->analyse(own).conjugate();
        sum += cross * (cross.abs2() + 1e-20f).rsqrt();
        ++looked_at;
      }
      const Eigen::ArrayXf correlation = partitions->taps_of(sum).abs();
      Eigen::Index delay;
      // A host in the room is heard sooner too, however strong their echo.
      const float peak = correlation.maxCoeff(&delay),
                  sooner =
                      correlation.head(std::lround(kLeastDelaySeconds * sample_rate_)).maxCoeff();
      if (peak > kOverSooner * sooner && delay < kMostDelaySeconds * sample_rate_ &&
          peak * peak > kLeastPeak * kLeastPeak * correlation.square().mean()) {
        paths_.push_back({feed, c, Eigen::ArrayXf::Zero(partitions->length()),
                          Eigen::ArrayXf::Zero(partitions->length() + 1)});
      }
    }
  }
}

// Weighted least squares by conjugate gradients. Earlier stretches hold the taps where they were.
void Feeds::improve(const Recording& recording, Path& path) const {
  Partitions partitions(sample_rate_);
  const auto unit =
      static_cast<float>(recording.levels[path.channel] / recording.levels[path.feed]);
  const Eigen::ArrayXf feed = differences(row_of(recording, path.feed)), before = path.taps / unit,
                       earlier = path.certainty * (unit * unit);
  const Eigen::ArrayXXcf feed_partitions = partitions.analyse(feed);
  const auto filtered = [&](const Eigen::ArrayXf& taps, const Eigen::ArrayXf& gains) {
    return partitions.taps_of(partitions.analyse(taps) * gains);
  };
  Eigen::ArrayXf taps = before, certainty,
                 error = differences(row_of(recording, path.channel)) -
                         partitions.convolve(feed_partitions, taps, feed.size());
  const int step_samples = partitions.length() / kStepsInPath;
  const Eigen::ArrayXf feed_powers = lingering(step_powers(feed, step_samples));
  // Steps in which the microphone's own talker is silent show the path best. At first, though, the
  // taps themselves are in doubt, and so is every step that the feed can reach. No step may count
  // for far more than the rest, or the search would crawl.
  for (const float doubt : kDoubts) {
    const Eigen::ArrayXf by_step = (step_powers(error, step_samples) +
                                    doubt * (feed_powers + 2 * feed_powers.mean()) + 1e-12f)
                                       .inverse(),
                         weights = by_sample(by_step, step_samples, feed.size()),
                         ahead = lingering(by_step.reverse()).reverse().sqrt();
    certainty = earlier + partitions.analyse(feed * by_sample(ahead, step_samples, feed.size()))
                              .abs2()
                              .rowwise()
                              .sum();
    const Eigen::ArrayXf scales =
        (smoothed(certainty) + 1e-3f * certainty.mean() + 1e-20f).inverse();
    Eigen::ArrayXf way = Eigen::ArrayXf::Zero(taps.size());
    for (float round = 0, last_gain = 1; round < kPathRounds; ++round) {
      const Eigen::ArrayXf slope =
          partitions.taps_of(
              (partitions.analyse_in_pairs(weights * error) * feed_partitions.conjugate())
                  .rowwise()
                  .sum()) -
          filtered(taps - before, earlier);
      const Eigen::ArrayXf scaled = filtered(slope, scales);
      const float gain = (slope * scaled).sum();
      if (!(gain > 1e-6f)) break;
      way = scaled + gain / last_gain * way;
      const Eigen::ArrayXf change = partitions.convolve(feed_partitions, way, feed.size());
      const float step = (slope * way).sum() /
                         ((weights * change.square()).sum() + (way * filtered(way, earlier)).sum());
      taps += step * way;
      error -= step * change;
      last_gain = gain;
    }
  }
  const auto loud = (feed_powers > feed_powers.mean()).eval();
  const Eigen::ArrayXf heard =
      step_powers(differences(row_of(recording, path.channel)), step_samples);
  path.tried += loud.count();
  path.cancelled += (loud && step_powers(error, step_samples) < kMostLeft * heard).count();
  path.taps = taps * unit;
  path.certainty = certainty / (unit * unit);
}

void Feeds::learn(Recording& recording) {
  // Paths hold still, so only the first stretches, a few later ones, and those in which a feed is
  // louder than ever can tell anything new.
  const bool due = stretches_ < kFirstStretches || stretches_ % kStretchesApart == 0;
  if (stretches_++ == 0) loudest_.setZero(recording.channels());
  std::vector<bool> telling;
  for (int c = 0; c < recording.channels(); ++c)
    telling.push_back(due || recording.levels[c] > kLouder * loudest_[c]);
  loudest_ =
      loudest_.max(recording.levels *
                   (recording.lows < recording.highs).colwise().any().transpose().cast<double>());
  find_paths(recording, telling);
  for (Path& path : paths_) {
    // One that has had a fair trial and does not hold is a host's echo.
    const bool wanted = path.tried < kFairTrialSteps || (telling[path.feed] && path.holds());
    if (wanted && recording.choice.roles[path.feed] != Role::kDead &&
        recording.choice.roles[path.channel] != Role::kDead)
      improve(recording, path);
    if (!path.holds()) continue;
    make_microphone(path.feed, recording.choice);
    make_microphone(path.channel, recording.choice);
  }
}

bool Feeds::reach(int channel) const {
  return std::any_of(paths_.begin(), paths_.end(),
                     [&](const Path& path) { return path.channel == channel && path.holds(); });
}

void Feeds::subtract(Recording& recording, std::int64_t lead) const {
  for (const Path& path : paths_) {
    if (!path.holds()) continue;
    const int feed = path.feed, channel = path.channel;
    Partitions partitions(sample_rate_);
    const auto unit = static_cast<float>(recording.levels[channel] / recording.levels[feed]);
    const auto echo_of = [&](const Eigen::Ref<const Eigen::ArrayXf>& part) -> Eigen::ArrayXf {
      return partitions.convolve(partitions.analyse(part), path.taps / unit, part.size());
    };
    const auto sound = row_of(recording, feed);
    Eigen::ArrayXf echo(sound.size());
    echo << echo_of(sound.head(lead)), echo_of(sound.tail(sound.size() - lead));
    recording.echoes.push_back({channel, std::move(echo)});
  }
  for (const auto& [channel, samples] : recording.echoes)
    Eigen::ArrayXf::Map(recording.rows[channel], recording.samples()) -= samples;
}

}  // namespace mbica::detail
