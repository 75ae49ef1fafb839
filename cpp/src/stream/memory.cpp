#include "stream/memory.hpp"

namespace mbica::detail {
namespace {

constexpr float kMostRememberedMoments = 32;  // in a sighting; new ones then push out the old
constexpr float kRecentDecay = 0.92f;         // for each moment with sound: 1.5 s
constexpr float kForbidden = 1e20f;
constexpr int kBlendedVerdicts = 8;
// Of joining two from unrelated directions, and two of different outputs.
constexpr float kPlaceCost = 0.3f, kOutputCost = 0.1f;

}  // namespace

Memory::Memory(int channels)
    : sightings_(kMostRemembered, {std::vector<Lanes>(kGroups * channels * channels)}),
      same_(Eigen::MatrixXf::Zero(kMostRemembered, kMostRemembered)),
      costs_(kMostRemembered, kMostRemembered) {
  for (Eigen::MatrixXf& counts : neighbours_) counts.setZero(kMostRemembered, kMostRemembered);
  reset();
}

void Memory::reset() {
  timeline_.fill({kNobody, 0});
  count_ = moments_heard_ = 0;
}

bool Memory::add(const Sighting& moment, int output) {
  std::copy_backward(timeline_.begin(), timeline_.end() - 1, timeline_.end());
  timeline_[0] = {kNobody, moment.voiced_share()};
  if (heard_share(moment) < kLeastHeard) return false;
  for (int s = 0; s < count_; ++s) labels_[s].recent = kRecentDecay * labels_[s].recent + 1e-12f;
  const int newest = timeline_[0].sighting = count_++;
  sightings_[newest] = moment;
  labels_[newest] = {output, 1, 0, 0, 1};
  moments_heard_ = std::min(moments_heard_ + 1, 2 * kMostRemembered);
  count_neighbours(newest);
  return true;
}

void Memory::set_live_channels(std::uint32_t live) {
  for (int s = 0; s < count_; ++s) sightings_[s].live = live;
}

void Memory::count_neighbours(int later) {
  for (Eigen::MatrixXf& counts : neighbours_)
    counts.row(later).setZero(), counts.col(later).setZero();
  for (int lag = 1, k = 0; lag <= kNeighbourReaches.back(); ++lag) {
    k += lag > kNeighbourReaches[k];
    if (const int earlier = sighting_at(lag); earlier != kNobody) ++neighbours_[k](earlier, later);
  }
  for (int s = 0; s < later; ++s) neighbours_.back()(s, later) = sightings_[s].moments;
}

void Memory::steady(SquareView same) {
  for (int s = 0; s < count_; ++s)
    labels_[s].verdicts = std::min(labels_[s].verdicts + 1, kBlendedVerdicts);
  for (int b = 0; b < count_; ++b) {
    for (int a = 0; a < count_; ++a) {
      const float share = 2.0f / (1 + std::min(labels_[a].verdicts, labels_[b].verdicts));
      same(a, b) = same_(a, b) = share * same(a, b) + (1 - share) * same_(a, b);
    }
  }
}

BySighting Memory::clear_moments(const VerdictView& verdict) const {
  BySighting moments = verdict.clear.square();
  for (int s = 0; s < count_; ++s) moments[s] *= std::min(sightings_[s].moments, kPlentyOfMoments);
  return moments + kSlight;
}

// Noise goes with any noise, and the rest with what is the same talker from the same place. Heavy
// sightings are the dearer to join, which keeps them even.
void Memory::make_room(const VerdictView& verdict, const SquareView& likeness) {
  const int wanted = std::min(kMostRemembered - kCycleMoments, moments_heard_ / 2 + 2);
  if (count_ <= wanted) return;
  const BySighting weights = (clear_moments(verdict) + 1).sqrt();
  auto costs = costs_.topLeftCorner(count_, count_);
  costs.setConstant(kForbidden);
  for (int b = 0; b < count_; ++b) {
    for (int a = 0; a < b; ++a) {
      const auto both = [&](const auto& shares) { return shares[a] * shares[b]; };
      const float alike = both(verdict.voice) * verdict.same(a, b) *
                              std::sqrt(both(verdict.clear) + both(1 - verdict.clear)) +
                          both(1 - verdict.voice);
      const float distance = -std::log(std::min(1.0f, alike + kSlight)) +
                             kPlaceCost * (1 - likeness(a, b)) +
                             kOutputCost * (labels_[a].output != labels_[b].output);
      costs(a, b) = std::min(kForbidden / 2, distance * both(weights) / (weights[a] + weights[b]));
    }
  }
  for (int left = count_; left > wanted; --left) {
    int a, b;
    costs.minCoeff(&a, &b);
    join(a, b);
    for (const int s : {a, b})
      costs.row(s).setConstant(kForbidden), costs.col(s).setConstant(kForbidden);
  }
  for (int s = count_ - 1; s >= 0; --s) {
    if (sightings_[s].moments == 0) remove(s);
  }
}

// Leaves the other with no moments.
void Memory::join(int kept, int other) {
  if (sightings_[other].moments > sightings_[kept].moments) std::swap(kept, other);
  const float room =
      std::max(kMostRememberedMoments / 2, kMostRememberedMoments - sightings_[other].moments);
  if (sightings_[kept].moments > room) forget_some(kept, room / sightings_[kept].moments);
  const float share =
      sightings_[other].moments / (sightings_[kept].moments + sightings_[other].moments);
  same_.row(kept) += share * (same_.row(other) - same_.row(kept));
  same_.col(kept) += share * (same_.col(other) - same_.col(kept));
  labels_[kept].freshness += share * (labels_[other].freshness - labels_[kept].freshness);
  sightings_[kept].add(sightings_[other]);
  sightings_[other].moments = 0;
  labels_[kept].recent += labels_[other].recent;
  for (Eigen::MatrixXf& counts : neighbours_) {
    counts.row(kept) += counts.row(other);
    counts.col(kept) += counts.col(other);
  }
  rename(other, kept);
}

void Memory::forget_some(int sighting, float kept_share) {
  // What has faded this far is dropped, before it becomes a slow, subnormal number.
  const auto fade = [&](auto&& values) {
    values = (values.abs() > 1e-12f).select(kept_share * values, 0);
  };
  Sighting& own = sightings_[sighting];
  for (Lanes& lanes : own.directions) fade(array_of(lanes));
  for (float* sum : {&own.moments, &own.evidence, &own.voicing, &own.log_power}) *sum *= kept_share;
  fade(own.cepstrum);
  fade(own.pitches);
  for (Eigen::MatrixXf& counts : neighbours_) {
    fade(counts.row(sighting).array());
    fade(counts.col(sighting).array());
  }
}

// The last takes its place.
void Memory::remove(int sighting) {
  const int last = --count_;
  if (sighting == last) return;
  std::swap(sightings_[sighting], sightings_[last]);
  labels_[sighting] = labels_[last];
  const auto move_last = [&](Eigen::MatrixXf& pairs) {
    pairs.row(sighting) = pairs.row(last);
    pairs.col(sighting) = pairs.col(last);
  };
  move_last(same_);
  for (Eigen::MatrixXf& counts : neighbours_) move_last(counts);
  rename(last, sighting);
}

void Memory::rename(int from, int to) {
  for (Entry& entry : timeline_) {
    if (entry.sighting == from) entry.sighting = to;
  }
}

}  // namespace mbica::detail
