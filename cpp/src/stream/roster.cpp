#include "stream/roster.hpp"

namespace mbica::detail {
namespace {

// Affinities: of a sighting to its talker, of two talkers who are one, and from which on a
// sighting is wholly somebody's rather than a stranger's.
constexpr float kSame = 0.5f, kSameTalker = 0.6f, kTrusted = 0.3f;
// In clear moments, of which a second has eight.
constexpr float kToBeFirst = 1.5f, kToArrive = 2.5f, kToTakeOver = 6, kToStay = 0.5f;
constexpr float kNoveltyExponent = 6;  // a doubtful newcomer must speak for far longer
constexpr float kLeastRecent = 0.5f, kMostVouched = 0.3f;
constexpr float kLeastSilence = 16, kLeastAffinity = 0.03f;  // of somebody who loses an output
constexpr int kMostTenure = 20, kSettledTenure = 8;          // verdicts
constexpr float kSeniority = 0.3f;                           // more weight for each of those
constexpr float kSurelyClear = 0.8f, kSamePlace = 0.1f, kMoveStep = 0.2f;

}  // namespace

void Roster::reset() {
  lineup_.presence.setZero();
  lineup_.voice.setZero();
  lineup_.known.setZero();
  lineup_.moved.setZero();
  lineup_.stranger = 0;
  silent_moments_.setZero(outputs_);
}

void Roster::pass_silence() {
  for (int age = Lineup::kMoments - 1; age >= kCycleMoments; --age) {
    lineup_.presence.row(age) = lineup_.presence.row(age - kCycleMoments);
    lineup_.voice[age] = lineup_.voice[age - kCycleMoments];
  }
  lineup_.presence.topRows(kCycleMoments).setZero();
  lineup_.voice.head(kCycleMoments).setZero();
  lineup_.moved.setZero();
}

void Roster::amend(Memory& memory, const VerdictView& verdict, const SquareView& likeness,
                   const BySighting& fixed) {
  weights_ = memory.clear_moments(verdict);
  lineup_.moved.setZero();
  for (int s = 0; s < memory.count(); ++s)
    memory.label(s).tenure = std::min(memory.label(s).tenure + 1, kMostTenure);
  compare(memory, verdict);
  join_talkers(memory, fixed);
  compare(memory, verdict);
  relabel(memory, fixed);
  compare(memory, verdict);
  admit_newcomer(memory, verdict, fixed);
  compare(memory, verdict);
  notice_moves(memory, verdict, likeness);
  write_lineup(memory, verdict);
  fade_old_places(memory);
}

// Or somebody who takes a seat that another has left would be taken for them.
void Roster::fade_old_places(Memory& memory) const {
  constexpr float kFading = 0.03f, kLeastFreshness = 0.05f;  // in each of their moments: over 4 s
  const ByOutput moments = lineup_.presence.topRows(kCycleMoments).colwise().sum();
  for (int s = 0; s < memory.count(); ++s) {
    if (Memory::Label& label = memory.label(s); label.output != kNobody)
      label.freshness -= kFading * moments[label.output] * (label.freshness - kLeastFreshness);
  }
}

void Roster::compare(const Memory& memory, const VerdictView& verdict) {
  const int count = memory.count();
  members_.setZero(count, outputs_);
  affinities_.resize(count, outputs_);
  for (int s = 0; s < count; ++s) {
    const Memory::Label& label = memory.label(s);
    // An output stays with whoever had it first, if somebody else was taken for them.
    if (label.output != kNobody)
      members_(s, label.output) = weights_[s] * label.freshness * (1 + label.tenure * kSeniority);
  }
  masses_ = members_.colwise().sum();
  for (int n = 0; n < outputs_; ++n) {
    for (int s = 0; s < count; ++s) {
      // A sighting vouches for itself only where there is little else.
      const float own = members_(s, n), vouched = std::min(own, kMostVouched);
      const float others = (members_.col(n) * verdict.same.col(s)).sum() - own * verdict.same(s, s);
      affinities_(s, n) = std::max(0.0f, others + vouched) / (masses_[n] - own + vouched + kSlight);
    }
  }
}

void Roster::relabel(Memory& memory, const BySighting& fixed) const {
  for (int s = 0; s < memory.count(); ++s) {
    if (fixed[s]) continue;
    int best;
    const float affinity = affinities_.row(s).maxCoeff(&best);
    const bool is_somebody = (weights_ * (members_.col(best) > 0).cast<float>()).sum() > kToStay;
    memory.label(s).move_to(affinity > kSame && is_somebody ? best : kNobody);
  }
}

// Of two who turn out to be one, the one with more to show keeps their output.
void Roster::join_talkers(Memory& memory, const BySighting& fixed) const {
  for (int n = 0; n < outputs_; ++n) {
    for (int other = 0; other < outputs_; ++other) {
      if (other == n || masses_[n] == 0 || masses_[n] > masses_[other]) continue;
      if ((members_.col(n) * affinities_.col(other) * (1 - fixed)).sum() < kSameTalker * masses_[n])
        continue;
      for (int s = 0; s < memory.count(); ++s) {
        if (memory.label(s).output == n) memory.label(s).move_to(other);
      }
      return;
    }
  }
}

// A group is a talker if enough of it is likelier to be somebody new than anybody known.
void Roster::admit_newcomer(Memory& memory, const VerdictView& verdict, const BySighting& fixed) {
  const bool first = (masses_ == 0).all();
  BySighting novel(memory.count()), recent(memory.count());
  for (int s = 0; s < memory.count(); ++s) {
    const float novelty = std::max(0.0f, 1 - affinities_.row(s).sum() / kSame);
    const bool free = memory.label(s).output == kNobody && !fixed[s];
    const float weight = first ? std::max(weights_[s], verdict.crowded[s]) : weights_[s];
    novel[s] = free * weight * std::pow(novelty, kNoveltyExponent) * sure_voice(verdict, s);
    recent[s] = free * memory.label(s).recent * verdict.voice[s];
  }
  BySighting newcomer = BySighting::Zero(memory.count());
  float mass = 0;
  for (int s = 0; s < memory.count(); ++s) {
    BySighting group = (verdict.same.col(s) > kSame && novel > 0).cast<float>();
    group[s] = novel[s] > 0;
    if ((group * recent).sum() < kLeastRecent || (group * novel).sum() <= mass) continue;
    mass = (group * novel).sum();
    newcomer = group;
  }
  if (mass < (first ? kToBeFirst : kToArrive)) return;
  const int output = output_for(newcomer, mass);
  if (output == kNobody) return;
  for (int s = 0; s < memory.count(); ++s) {
    if (memory.label(s).output == output) memory.label(s).move_to(kNobody);
    if (newcomer[s]) memory.label(s).move_to(output);
  }
  lineup_.moved[output] = 1;
  silent_moments_[output] = 0;
}

int Roster::free_output() const {
  for (int n = 0; n < outputs_; ++n) {
    if (masses_[n] == 0) return n;
  }
  return kNobody;
}

// With no output free, they take over from somebody who has fallen silent and sounds like them.
int Roster::output_for(const BySighting& newcomer, float mass) const {
  if (free_output() != kNobody) return free_output();
  if (mass < kToTakeOver) return kNobody;
  int output = kNobody;
  float best = 0;
  for (int n = 0; n < outputs_; ++n) {
    const float affinity =
        (newcomer * weights_ * affinities_.col(n)).sum() / (newcomer * weights_).sum();
    const float claim = silent_moments_[n] * (affinity + kLeastAffinity);
    if (silent_moments_[n] > kLeastSilence && claim > best) best = claim, output = n;
  }
  return output;
}

// A clear moment that is like none of its talker's settled sightings comes from a new place.
// That shows only for those who hold still.
void Roster::notice_moves(const Memory& memory, const VerdictView& verdict,
                          const SquareView& likeness) {
  for (int age = 0; age < kCycleMoments; ++age) {
    const int s = memory.sighting_at(age), n = s == kNobody ? kNobody : memory.label(s).output;
    if (n == kNobody || verdict.clear[s] < kSurelyClear || verdict.still[s] < 0.5f) continue;
    float nearest = -1;
    for (int other = 0; other < memory.count(); ++other) {
      if (memory.label(other).output == n && memory.label(other).tenure >= kSettledTenure)
        nearest = std::max(nearest, likeness(other, s));
    }
    if (nearest > -1 && nearest < kSamePlace)
      lineup_.moved[n] += kMoveStep * (1 - lineup_.moved[n]);
  }
}

void Roster::write_lineup(const Memory& memory, const VerdictView& verdict) {
  lineup_.known = (masses_ > 0).cast<float>();
  lineup_.presence.setZero();
  lineup_.stranger = free_output();
  lineup_.voice.setZero();
  for (int age = 0; age < Lineup::kMoments; ++age) {
    const int s = memory.sighting_at(age);
    if (s == kNobody) continue;
    // A sighting may hold a stray moment of noise.
    const float fit = std::min(
        1.0f, 2 * memory.voicing_at(age) / (memory.sightings()[s].voiced_share() + kSlight));
    auto whose = lineup_.presence.row(age);
    whose = affinities_.row(s) + verdict.clear[s] * (members_.row(s) > 0).cast<float>();
    lineup_.voice[age] = fit * verdict.voice[s];
    whose *= lineup_.voice[age] / std::max(whose.sum(), kTrusted);
    if (lineup_.stranger != kNobody)
      whose[lineup_.stranger] = std::max(0.0f, lineup_.voice[age] - whose.sum()) * verdict.clear[s];
  }
  for (int age = kCycleMoments - 1; age >= 0; --age) {
    silent_moments_ += lineup_.voice[age];
    silent_moments_ *= (1 - lineup_.presence.row(age).transpose().square()).max(0.0f);
  }
}

}  // namespace mbica::detail
