#include "scene/sightings.hpp"

#include <functional>
#include <utility>

#include "base/buffer.hpp"
#include "scene/linkage.hpp"

namespace mbica::detail {
namespace {

constexpr std::size_t kWindowMoments = 96, kWindowSightings = 24;
constexpr float kUnvoicedWeight = 0.15f;  // the voicing may be wrong
constexpr float kLeastHeard = 0.012f;     // of the bins
// In pooling, against a distance of one between unrelated directions.
constexpr float kNextDoorBonus = 0.1f, kVoicingCost = 0.3f;

float heard(const Sighting& sighting) {
  return sighting.voicing + kUnvoicedWeight * sighting.evidence;
}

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

// Between the rows.
Eigen::ArrayXXf squared_distances(const Eigen::MatrixXf& rows) {
  Eigen::ArrayXXf squares(rows.rows(), rows.rows());
  for (int i = 0; i < rows.rows(); ++i)
    squares.col(i) = (rows.rowwise() - rows.row(i)).rowwise().squaredNorm();
  return squares;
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
  if (heard(moment) < kLeastHeard) return;
  waiting_.push_back(std::move(moment));
  waiting_moments_.push_back(moments() - 1);
  if (waiting_.size() == kWindowMoments) flush();
}

// Several sightings for each talker, so that hardly any has two.
void Sightings::flush() {
  if (waiting_.empty()) return;
  const Eigen::ArrayXf voicing = of_each(waiting_, std::mem_fn(&Sighting::voiced_share));
  Eigen::ArrayXXf distances =
      1 - Bearings(waiting_, channels_).likeness() + kVoicingCost * squared_distances(voicing);
  for (int i = 1; i < distances.rows(); ++i) {
    if (waiting_moments_[i] == waiting_moments_[i - 1] + 1)
      distances(i, i - 1) = distances(i - 1, i) *= 1 - kNextDoorBonus;
  }
  const auto pooled = std::min(kWindowSightings, ceil_div<std::size_t>(waiting_.size(), 2));
  const std::vector<int> groups = link_into(static_cast<int>(pooled), distances,
                                            of_each(waiting_, heard).sqrt(), Linkage::kWard);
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
  for (int lag = 1, k = 0; lag <= std::min<std::int64_t>(moment, kReaches.back()); ++lag) {
    k += lag > kReaches[k];
    if (const int earlier = sighting_at(moment - lag); earlier != kNone)
      ++neighbours_[k](earlier, later);
  }
  neighbours_.back().col(later) += counted_;
  ++counted_[later];
}

void Sightings::join(const std::vector<int>& groups) {
  sightings_ = joined(std::move(sightings_), groups);
  Eigen::MatrixXf members = Eigen::MatrixXf::Zero(count(), groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) members(groups[i], i) = 1;
  for (Eigen::MatrixXf& counts : neighbours_) counts = members * counts * members.transpose();
  counted_ = members * counted_;
  for (int& sighting : now_) sighting = groups[sighting];
}

void Sightings::count_as_live(std::uint32_t channels) {
  for (auto* some : {&sightings_, &waiting_}) {
    for (Sighting& sighting : *some) sighting.live |= channels;
  }
}

Eigen::ArrayXXf Sightings::levels() const {
  Eigen::ArrayXXf levels = Eigen::ArrayXXf::Constant(count(), channels_, 1e-6f);
  for (int s = 0; s < count(); ++s) {
    for (int i = 0; i < kGroups * channels_; ++i)
      levels(s, i % channels_) +=
          array_of(sightings_[s].directions[i * channels_ + i % channels_]).sum();
    const float mean = levels.row(s).mean();
    for (int m = 0; m < channels_; ++m)
      levels(s, m) = sightings_[s].live >> m & 1 ? levels(s, m) / mean : 1;
  }
  return levels;
}

void Sightings::add_voice_cues(Cues& cues) const {
  constexpr int kColour = 4;  // the cepstra that a turn of the head changes most
  Eigen::MatrixXf cepstra(count(), kCepstra), pitches(count(), kPitches);
  for (int s = 0; s < count(); ++s) {
    const float scale = 1 / (sightings_[s].voicing + 1e-9f);
    cepstra.row(s) = scale * sightings_[s].cepstrum;
    pitches.row(s) = scale * sightings_[s].pitches;
  }
  const Eigen::ArrayXf clearness = pitches.rowwise().sum().array() + 1e-4f;
  pitches.array().colwise() /= clearness;
  cues.mutual.push_back((squared_distances(cepstra.leftCols(kColour)) + 1e-2f).log());
  cues.mutual.push_back((squared_distances(cepstra.rightCols(kCepstra - kColour)) + 1e-3f).log());
  cues.mutual.push_back((pitches.cwiseSqrt() * pitches.cwiseSqrt().transpose()).array());
  for (int k = 1; k < kPitches; ++k) pitches.col(k) += pitches.col(k - 1);
  cues.mutual.push_back(squared_distances(pitches).sqrt());
  cues.own.push_back(clearness.log());
  cues.own.push_back(cepstra.col(0));
}

// A talker goes on from one place to the next, and one who has moved does not come back.
void Sightings::add_timing_cues(Cues& cues) const {
  const Eigen::ArrayXXf pairs = counted_ * counted_.transpose();
  cues.mutual.push_back((neighbours_[0].array().colwise() / counted_.array()).sqrt());
  cues.mutual.push_back((neighbours_[0].transpose().array().colwise() / counted_.array()).sqrt());
  for (std::size_t k = 0; k < kReaches.size(); ++k)
    cues.mutual.push_back(
        ((neighbours_[k] + neighbours_[k].transpose()).array() / pairs.sqrt()).log1p());
  cues.mutual.push_back((neighbours_.back() - neighbours_.back().transpose()).array() / pairs);
  cues.mutual.push_back(cues.mutual.back().abs());
}

Cues Sightings::cues() const {
  constexpr float kPlentyOfMoments = 24,
                  kPlentyOfSightings = 64;  // beyond which more tell nothing new
  Cues cues;
  const Eigen::ArrayXf evidence = of_each(sightings_, std::mem_fn(&Sighting::evidence)),
                       voicing = of_each(sightings_, std::mem_fn(&Sighting::voiced_share)),
                       fresh = of_each(sightings_,
                                       [](auto& one) { return one.talker == Sighting::kUnknown; }),
                       weights = fresh * of_each(sightings_, heard) + 1e-9f,
                       levels = of_each(sightings_, std::mem_fn(&Sighting::log_power)) / evidence;
  cues.own = {
      counted_.array().min(kPlentyOfMoments).log(),
      (evidence / counted_.array()).log(),
      voicing,
      (1.01f - voicing).log(),
      Eigen::ArrayXf::Constant(count(), voicing.maxCoeff()),
      fresh * (levels - (levels * weights).sum() / weights.sum()).max(-10.0f).min(10.0f),
      Eigen::ArrayXf::Constant(count(), std::log(std::min<float>(count(), kPlentyOfSightings)))};
  cues.mutual.push_back(Eigen::MatrixXf::Identity(count(), count()));
  Bearings(sightings_, channels_).add_cues(cues);
  add_voice_cues(cues);
  add_timing_cues(cues);
  return cues;
}

}  // namespace mbica::detail
