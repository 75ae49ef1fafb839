#include "stream/crowding.hpp"

namespace mbica::detail {
namespace {

// Crowded shares of the last seconds' speech. ICA gains the less, the more the talkers move.
constexpr float kAtFirst = 0.45f, kToWake = 0.18f, kToSleep = 0.12f, kToLeave = 0.35f;
constexpr float kToEnter = 0.75f, kLessIfStill = 0.5f, kOnEntering = 0.6f;
constexpr float kLeastNow = 0.5f, kSurelyNow = 0.8f;
constexpr float kStill = 0.3f;

// In moments of speech, of which a second has eight.
constexpr float kLatelyMoments = 30, kHeadStartMoments = 10, kStillnessMoments = 60;
constexpr float kLeastHeardMoments = 2, kShortestTrial = 12, kFirstTrial = 48, kLongestDoubt = 160;
constexpr float kBriefCrowd = 25, kLeastSolos = 4;

// A source leads with so many times the others' power, if it has this share of the usual.
constexpr float kLead = 4, kFarLead = 15, kAudibleOfUsual = 0.04f;
constexpr float kLeadMemorySeconds = 4, kLeastLeadSeconds = 0.3f, kFarLeadSeconds = 0.12f,
                kBriefLeadSeconds = 0.05f;
constexpr float kAloneLeadShare = 0.8f;
constexpr float kLeastOfTopLead = 0.25f;  // the more who speak, the more seldom anybody leads
constexpr float kVoicingOfTalk = 0.35f, kLively = 0.9f;

constexpr float kFadingFloor = 1e-9f;  // keeps what fades from becoming slow, subnormal numbers

}  // namespace

void Crowding::reset() {
  route_ = ica_sources_ > 1 ? Route::kTrial : Route::kTurns;
  hidden_ = two_lively_ = false;
  now_ = stillness_ = heard_moments_ = crowd_moments_ = usual_power_ = 0;
  lately_ = kAtFirst;
  voicing_ = kVoicingOfTalk;
  solos_.setZero();
  lead_s_ = far_lead_s_ = ByOutput::Zero(ica_sources_);
}

void Crowding::hear_sources(const ByOutput& powers, const ByOutput& liveliness, float talk,
                            bool over_noise, float hop_s) {
  int leader;
  const float most = powers.maxCoeff(&leader), others = powers.sum() - most;
  if (most == 0) return;
  two_lively_ = (liveliness > kLively).count() > 1;
  usual_power_ += hop_s * (most - usual_power_);
  if (most <= kAudibleOfUsual * usual_power_) return;
  voicing_ += hop_s * (talk + kFadingFloor - voicing_);
  lead_s_ = lead_s_ * (1 - talk * hop_s / kLeadMemorySeconds) + kFadingFloor;
  far_lead_s_ = far_lead_s_ * (1 - hop_s / kLeadMemorySeconds) + kFadingFloor;
  if (liveliness[leader] < kLively || !over_noise) return;
  if (most > kLead * others) lead_s_[leader] += talk * hop_s;
  if (most > kFarLead * others / (ica_sources_ - 1)) far_lead_s_[leader] += hop_s;
  if (route_ == Route::kTrial && is_voiceless()) enter_crowd(true);
}

bool Crowding::is_voiceless() const {
  if (voicing_ >= kVoicingOfTalk) return false;
  if (route_ == Route::kCrowd) return hidden_;
  // The judge takes test signals for talkers, though it cannot tell them apart at once.
  const bool opens_the_stream =
      kLeastHeardMoments < heard_moments_ && heard_moments_ < kShortestTrial;
  return (far_lead_s_ > kFarLeadSeconds).count() > 1 ||
         (opens_the_stream && two_lively_ && far_lead_s_.maxCoeff() > kBriefLeadSeconds);
}

bool Crowding::has_led(int source) const {
  return lead_s_[source] > std::min(kLeastLeadSeconds, kLeastOfTopLead * lead_s_.maxCoeff());
}

void Crowding::follow(const Memory& memory, const VerdictView& verdict, const Lineup& lineup) {
  float crowded = 0, still = 0, heard = 1e-3f;
  for (int s = 0; s < memory.count(); ++s) {
    const float recent = memory.label(s).recent;
    heard += recent * verdict.voice[s];
    crowded += recent * sure_voice(verdict, s) * verdict.crowded[s];
    still += recent * verdict.voice[s] * verdict.still[s];
  }
  now_ = std::min(1.0f, crowded / heard);
  const float moments = lineup.voice.head(kCycleMoments).square().sum();
  heard_moments_ = std::min(heard_moments_ + moments, kLongestDoubt);
  lately_ +=
      moments / std::min(heard_moments_ + kHeadStartMoments, kLatelyMoments) * (now_ - lately_);
  stillness_ +=
      moments / std::min(heard_moments_ + 1, kStillnessMoments) * (still / heard - stillness_);
  crowd_moments_ += moments * now_;
  count_solos(memory, verdict, moments);
  if (!crowd_goes_on()) choose_route(lineup);
}

// They are soon forgotten in a crowd, and otherwise last a minute.
void Crowding::count_solos(const Memory& memory, const VerdictView& verdict, float moments) {
  solos_ = solos_ * (1 - moments * (now_ / 10 + 0.002f)) + kFadingFloor;
  for (int age = 0; age < kCycleMoments; ++age) {
    const int s = memory.sighting_at(age);
    if (s == kNobody) continue;
    const int output = memory.label(s).output;
    solos_[output == kNobody ? kMaxStreamSources : output] +=
        verdict.clear[s] * std::max(0.0f, 1 - 2 * verdict.crowded[s]);
  }
}

// One that has thinned to a lone, still talker stays with ICA, which keeps a filter for the others.
bool Crowding::crowd_goes_on() const {
  if (route_ != Route::kCrowd) return false;
  // The judge may not know a talker whom it has heard only in a crowd, but ICA does.
  const bool one_alone = far_lead_s_.maxCoeff() > kAloneLeadShare * far_lead_s_.sum() &&
                         far_lead_s_.maxCoeff() > kLeastLeadSeconds;
  const bool has_turns = !one_alone && (solos_.sum() - solos_.maxCoeff() > kLeastSolos ||
                                        solos_[kMaxStreamSources] > kLeastSolos);
  return lately_ > kToLeave || is_voiceless() ||
         (!has_turns && stillness_ > kStill && (hidden_ || crowd_moments_ > kBriefCrowd));
}

void Crowding::enter_crowd(bool hidden) {
  route_ = Route::kCrowd;
  hidden_ = hidden;
  lately_ = std::max(lately_, kOnEntering);
  crowd_moments_ = 0;
}

void Crowding::choose_route(const Lineup& lineup) {
  // Two who sit close and hold still can sound to the judge like one who moves.
  const bool alone = lineup.known.sum() < 2;
  const bool doubted =
      alone && (stillness_ > kStill || now_ > kSurelyNow) && heard_moments_ < kLongestDoubt;
  const bool worth_trying = doubted || heard_moments_ < kFirstTrial ||
                            lately_ > (route_ == Route::kTurns ? kToWake : kToSleep);
  const bool crowded =
      two_lively_ && now_ > kLeastNow && lately_ > kToEnter - kLessIfStill * stillness_;
  const bool tried = route_ == Route::kTrial && heard_moments_ > kShortestTrial;
  const bool hidden = doubted && (lead_s_ > kLeastLeadSeconds).count() > 1;
  if (ica_sources_ < std::max(2.0f, lineup.known.sum()) || !worth_trying) {
    route_ = Route::kTurns;
    lead_s_ = far_lead_s_.setZero();
  } else if (tried && (hidden || crowded)) {
    enter_crowd(hidden);
  } else {
    route_ = Route::kTrial;
  }
}

}  // namespace mbica::detail
