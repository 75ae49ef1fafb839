#include "scene/sightings.hpp"

#include <functional>
#include <utility>

#include "base/buffer.hpp"
#include "scene/linkage.hpp"

namespace mbica::detail {
namespace {

constexpr std::size_t kWindowMoments = 96, kWindowSightings = 24;
// In pooling, against a distance of one between unrelated directions.
constexpr float kNextDoorBonus = 0.1f, kVoicingCost = 0.3f;

template <class Value>
Eigen::ArrayXf of_each(const std::vector<Sighting>& sightings, Value value) {
  return Eigen::ArrayXf::NullaryExpr(sightings.size(),
                                     [&](Eigen::Index i) { return value(sightings[i]); });
}

std::vector<Sighting> joined(std::vector<Sighting> sightings, const std::vector<int>& groups) {
  std::vector<Sighting> found;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i] == static_cast<int>(found.size())) {
      found.push_back(std::move(sightings[i]));
    } else {
      found[groups[i]].add(sightings[i]);
    }
  }
  return found;
}

}  // namespace

Sightings::Sightings(int channels, std::vector<Sighting> known)
    : channels_(channels),
      sightings_(std::move(known)),
      counted_(of_each(sightings_, std::mem_fn(&Sighting::moments))) {
  for (Eigen::MatrixXf& counts : neighbours_) counts.setZero(count(), count());
}

void Sightings::add(Sighting moment) {
  timeline_.push_back({kNone, moment.voiced_share()});
  if (heard_share(moment) < kLeastHeard) return;
  waiting_.push_back(std::move(moment));
  waiting_moments_.push_back(moments() - 1);
  if (waiting_.size() == kWindowMoments) flush();
}

// Several sightings for each talker, so that hardly any has two.
void Sightings::flush() {
  if (waiting_.empty()) return;
  const Eigen::ArrayXf voicing = of_each(waiting_, std::mem_fn(&Sighting::voiced_share));
  Eigen::ArrayXXf distances =
      1 - Bearings(waiting_, channels_).likeness() +
      kVoicingCost *
          (voicing.replicate(1, voicing.size()).rowwise() - voicing.transpose()).square();
  for (int i = 1; i < distances.rows(); ++i) {
    if (waiting_moments_[i] == waiting_moments_[i - 1] + 1)
      distances(i, i - 1) = distances(i - 1, i) *= 1 - kNextDoorBonus;
  }
  const auto pooled = std::min(kWindowSightings, ceil_div<std::size_t>(waiting_.size(), 2));
  const std::vector<int> groups = link_into(static_cast<int>(pooled), distances,
                                            of_each(waiting_, heard_share).sqrt(), Linkage::kWard);
  const int first = static_cast<int>(now_.size());
  for (Sighting& sighting : joined(std::exchange(waiting_, {}), groups)) {
    now_.push_back(count());
    sightings_.push_back(std::move(sighting));
  }
  for (Eigen::MatrixXf& counts : neighbours_)
    counts.conservativeResizeLike(Eigen::MatrixXf::Zero(count(), count()));
  counted_.conservativeResizeLike(Eigen::VectorXf::Zero(count()));
  for (std::size_t i = 0; i < groups.size(); ++i) {
    timeline_[waiting_moments_[i]].first_sighting = first + groups[i];
    count_neighbours(waiting_moments_[i]);
  }
  waiting_moments_.clear();
}

int Sightings::sighting_at(std::int64_t moment) const {
  const int first = timeline_[moment].first_sighting;
  return first == kNone ? kNone : now_[first];
}

void Sightings::count_neighbours(std::int64_t moment) {
  const int later = sighting_at(moment);
  for (int lag = 1, k = 0; lag <= std::min<std::int64_t>(moment, kNeighbourReaches.back()); ++lag) {
    k += lag > kNeighbourReaches[k];
    if (const int earlier = sighting_at(moment - lag); earlier != kNone)
      ++neighbours_[k](earlier, later);
  }
  neighbours_.back().col(later) += counted_;
  ++counted_[later];
}

void Sightings::join(const std::vector<int>& groups) {
  const int count = *std::max_element(groups.begin(), groups.end()) + 1;
  Eigen::MatrixXf members = Eigen::MatrixXf::Zero(count, groups.size());
  std::vector<Sighting> adding;
  std::vector<int> their_groups;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (sightings_[i].crowded && members.row(groups[i]).any()) continue;
    members(groups[i], i) = 1;
    adding.push_back(std::move(sightings_[i]));
    their_groups.push_back(groups[i]);
  }
  sightings_ = joined(std::move(adding), their_groups);
  for (Eigen::MatrixXf& counts : neighbours_) counts = members * counts * members.transpose();
  counted_ = members * counted_;
  for (int& sighting : now_) sighting = groups[sighting];
}

void Sightings::count_as_live(std::uint32_t channels) {
  for (auto* some : {&sightings_, &waiting_}) {
    for (Sighting& sighting : *some) sighting.live |= channels;
  }
}

bool Sightings::lack_delays() const {
  constexpr float kLeastPhase = 0.03f;  // in radians; a pair 5 mm apart shows 0.05 or more
  if (channels_ != 2) return false;
  float real = 0, imaginary = 0;
  for (const Sighting& one : sightings_) {
    for (int group = 0; group < kGroups; ++group) {
      real += array_of(one.directions[4 * group + 1]).abs().sum();
      imaginary += array_of(one.directions[4 * group + 2]).abs().sum();
    }
  }
  return imaginary < kLeastPhase * real;
}

CueSheet Sightings::cues() const {
  CueSheet cues(count());
  cues.describe(sightings_.data(), neighbours_);
  Bearings bearings(sightings_, channels_);
  for (int job = 0; job < bearings.jobs(); ++job) bearings.run(job, cues);
  return cues;
}

}  // namespace mbica::detail
