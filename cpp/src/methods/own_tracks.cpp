#include "methods/own_tracks.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/quantile.hpp"
#include "scene/microphones.hpp"

namespace mbica::detail {
namespace {

constexpr float kOverWhileSilent = 10;  // a further margin, where the scene does not hear the host
constexpr float kQuietFrameShare = 0.04f;  // of the frames, which show the noise
constexpr float kUsualLeak = 0.01f;        // between tracks, for one that a gate hides
constexpr float kUnbounded = std::numeric_limits<float>::infinity();

// (bands x frames)
Eigen::ArrayXXf band_powers(const BandedFrames& frames, int channel) {
  Eigen::ArrayXXf powers(frames.bands(), frames.frames());
  for (int band = 0; band < frames.bands(); ++band) {
    for (int t = 0; t < frames.frames(); ++t)
      powers(band, t) = frames.power(band, t, channel).sum();
  }
  return powers;
}

// By band, the power in the quietest frames.
Eigen::ArrayXf noise_of(const Eigen::ArrayXXf& powers) {
  return Eigen::ArrayXf::NullaryExpr(powers.rows(), [&](Eigen::Index band) {
    return quantile({powers.row(band).begin(), powers.row(band).end()}, kQuietFrameShare);
  });
}

struct Track {
  Eigen::ArrayXXf powers;  // (bands x frames)
  Eigen::ArrayXf levels;   // by frame
  Eigen::ArrayXf noise;    // by band
};

// A host's power in another track, against that in their own, in the strong bands of the frames
// that they lead. The other may speak in those too, so the lower ratios are the true ones. A gate
// hides them.
std::optional<float> measure_leak(const Track& own, const Track& other,
                                  const Eigen::ArrayXf& sure) {
  constexpr float kLowerShare = 0.25f, kUsualOverLower = 2, kLeading = 0.7f, kGated = 1e-6f;
  std::vector<float> ratios, levels;
  for (Eigen::Index t = 0; t < sure.size(); ++t) {
    if (sure[t] < kLeading * sure.maxCoeff()) continue;
    levels.push_back(other.levels[t]);
    for (Eigen::Index band = 0; band < own.powers.rows(); ++band) {
      if (own.powers(band, t) >= own.levels[t] / own.powers.rows())
        ratios.push_back((other.powers(band, t) - 2 * other.noise[band]) /
                         (own.powers(band, t) + kDigitalSilence));
    }
  }
  if (ratios.empty() || quantile(std::move(levels), kLowerShare) <= kGated * other.levels.mean())
    return {};
  return kUsualOverLower * std::max(0.0f, quantile(std::move(ratios), kLowerShare));
}

}  // namespace

OwnTracks::OwnTracks(const BandedFrames& frames, std::vector<int> tracks,
                     const Eigen::ArrayXXf& leaks, const Eigen::ArrayXXf& sure,
                     const Eigen::ArrayXXf& speaking)
    : channels_(frames.channels()), bins_(frames.bins()), tracks_(std::move(tracks)) {
  const auto sources = static_cast<int>(tracks_.size());
  std::vector<int> hosts;
  std::vector<Track> heard(sources);
  Eigen::ArrayXf strangers = Eigen::ArrayXf::Zero(frames.frames());
  for (int k = 0; k < sources; ++k) {
    if (tracks_[k] < 0) {
      strangers += speaking.col(k);
      continue;
    }
    hosts.push_back(k);
    heard[k].powers = band_powers(frames, tracks_[k]);
    heard[k].levels = heard[k].powers.colwise().sum();
    heard[k].noise = noise_of(heard[k].powers);
  }
  most_foreign_.resize(sources);
  silences_.resize(sources);
  for (const int host : hosts) {
    Eigen::ArrayXXf bleed = 0 * heard[host].powers;
    for (const int other : hosts) {
      if (other == host) continue;
      // Sound takes much the same way back.
      const float back = measure_leak(heard[host], heard[other], sure.col(host)).value_or(1),
                  guess = std::sqrt(std::min(back, kUsualLeak) * kUsualLeak);
      // In these frames the other may never speak alone.
      bleed += heard[other].powers *
               std::min(leaks(other, host),
                        measure_leak(heard[other], heard[host], sure.col(other)).value_or(guess));
    }
    bleed.rightCols(bleed.cols() - 1) += (kLingering * bleed.leftCols(bleed.cols() - 1)).eval();
    most_foreign_[host] =
        (kOverBleed * bleed).colwise() + (kOverNoise * heard[host].noise + kDigitalSilence);
    silences_[host] =
        (1 + (heard[host].powers / most_foreign_[host]).min(30.0f).square()).inverse();
    // Nothing bounds a knock on the desk, or somebody who has no track.
    for (int t = 0; t < frames.frames(); ++t) {
      if (speaking(t, host) == 0) most_foreign_[host].col(t) *= kOverWhileSilent;
      if ((speaking.row(t) == 0).all() || strangers[t] > 0) most_foreign_[host].col(t) = kUnbounded;
    }
  }
}

float OwnTracks::solitude(int source, int band, int frame) const {
  float found = 1;
  for (int k = 0; k < static_cast<int>(tracks_.size()); ++k) {
    if (k != source && tracks_[k] >= 0) found *= silences_[k](band, frame);
  }
  return found;
}

Eigen::ArrayXXf OwnTracks::judge(std::ptrdiff_t slot, Frame mixture, OutputFrame images) const {
  Eigen::ArrayXXf shares = Eigen::ArrayXXf::Ones(ceil_div(bins_, kLanes), tracks_.size());
  for (int k = 0; k < shares.cols(); ++k) {
    const int m = tracks_[k];
    if (m < 0 || most_foreign_[k](0, slot) == kUnbounded) continue;
    Eigen::ArrayXf lacking = Eigen::ArrayXf::Zero(shares.rows() * kLanes);
    lacking.head(bins_) = (Eigen::ArrayXcf::Map(mixture[m], bins_) -
                           Eigen::ArrayXcf::Map(images[k * channels_ + m], bins_))
                              .abs2();
    const Eigen::ArrayXf excess =
        lacking.reshaped(kLanes, shares.rows()).colwise().sum().transpose() /
        most_foreign_[k].col(slot);
    shares.col(k) = (1 + excess.min(1e4f).square()).inverse();
  }
  return shares;
}

void OwnTracks::reclaim(const Eigen::ArrayXXf& shares, Frame frame, OutputFrame images) const {
  for (int host = 0; host < shares.cols(); ++host) {
    for (int band = 0; band < shares.rows(); ++band) {
      const float share = shares(band, host);
      if (share > 0.99f) continue;
      const auto part = [&](auto* row) {
        return Eigen::ArrayXcf::Map(row + band * kLanes, std::min(kLanes, bins_ - band * kLanes));
      };
      const int m = tracks_[host];
      for (int k = 0; k < shares.cols(); ++k) part(images[k * channels_ + m]) *= share;
      part(images[host * channels_ + m]) += (1 - share) * part(frame[m]);
    }
  }
}

}  // namespace mbica::detail
