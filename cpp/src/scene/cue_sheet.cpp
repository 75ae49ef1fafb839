#include "scene/cue_sheet.hpp"

#include <numeric>

namespace mbica::detail {

CueSheet::CueSheet(int capacity)
    : count_(capacity),
      own_(kOwnCues * capacity),
      mutual_(kMutualCues * capacity * capacity),
      cepstra_(kCepstra, capacity),
      pitch_roots_(kPitches, capacity),
      pitch_sums_(kPitches, capacity) {}

void CueSheet::describe(const Sighting* sightings, const NeighbourCounts& neighbours) {
  describe_sounds(sightings);
  describe_voices(sightings);
  describe_timing(sightings, neighbours);
}

void CueSheet::describe_sounds(const Sighting* sightings) {
  constexpr float kTellingMoments = 24, kTellingSightings = 64;  // more tell nothing new
  ColumnView voicing = own(2), levels = own(5);
  float weights = 0, weighted_levels = 0;
  for (int s = 0; s < count_; ++s) {
    const Sighting& one = sightings[s];
    own(0)[s] = std::log(std::min(one.moments, kTellingMoments));
    own(1)[s] = std::log(one.evidence / one.moments);
    voicing[s] = one.voiced_share();
    levels[s] = one.log_power / one.evidence;
    // Another recording's level says nothing here.
    if (one.talker != Sighting::kUnknown) continue;
    weights += heard_share(one);
    weighted_levels += heard_share(one) * levels[s];
  }
  own(3) = (1.01f - voicing).log();
  own(4).setConstant(voicing.maxCoeff());
  levels = (levels - weighted_levels / (weights + 1e-9f)).max(-10.0f).min(10.0f);
  for (int s = 0; s < count_; ++s) levels[s] *= sightings[s].talker == Sighting::kUnknown;
  own(6).setConstant(std::log(std::min<float>(count_, kTellingSightings)));
  mutual(0).matrix().setIdentity();
}

void CueSheet::describe_voices(const Sighting* sightings) {
  constexpr int kColour = 4;  // the cepstra that a turn of the head changes most
  for (int s = 0; s < count_; ++s) {
    const float scale = 1 / (sightings[s].voicing + 1e-9f);
    const float clearness = scale * sightings[s].pitches.sum() + 1e-4f;
    const Eigen::Array<float, kPitches, 1> pitches = scale / clearness * sightings[s].pitches;
    cepstra_.col(s) = scale * sightings[s].cepstrum;
    pitch_roots_.col(s) = pitches.sqrt();
    std::partial_sum(pitches.begin(), pitches.end(), &pitch_sums_(0, s));
    own(kFirstOwnVoice)[s] = std::log(clearness);
    own(kFirstOwnVoice + 1)[s] = cepstra_(0, s);
  }
  SquareView colours = mutual(kFirstMutualVoice), shapes = mutual(kFirstMutualVoice + 1),
             overlaps = mutual(kFirstMutualVoice + 2), shifts = mutual(kFirstMutualVoice + 3);
  for (int b = 0; b < count_; ++b) {
    for (int a = 0; a < count_; ++a) {
      const Eigen::Array<float, kCepstra, 1> squares = (cepstra_.col(a) - cepstra_.col(b)).square();
      colours(a, b) = squares.head<kColour>().sum();
      shapes(a, b) = squares.tail<kCepstra - kColour>().sum();
      overlaps(a, b) = (pitch_roots_.col(a) * pitch_roots_.col(b)).sum();
      shifts(a, b) = (pitch_sums_.col(a) - pitch_sums_.col(b)).matrix().norm();
    }
  }
  colours = (colours + 1e-2f).log();
  shapes = (shapes + 1e-3f).log();
}

// A talker goes on from one place to the next, and one who has moved does not come back.
void CueSheet::describe_timing(const Sighting* sightings, const NeighbourCounts& neighbours) {
  constexpr int kReaches = kNeighbourReaches.size();
  const auto cue = [&](int number) { return mutual(kFirstMutualTiming + number); };
  for (int b = 0; b < count_; ++b) {
    for (int a = 0; a < count_; ++a) {
      const float pairs = sightings[a].moments * sightings[b].moments;
      cue(0)(a, b) = std::sqrt(neighbours[0](a, b) / sightings[a].moments);
      cue(1)(a, b) = std::sqrt(neighbours[0](b, a) / sightings[a].moments);
      for (int k = 0; k < kReaches; ++k)
        cue(2 + k)(a, b) = (neighbours[k](a, b) + neighbours[k](b, a)) / std::sqrt(pairs);
      cue(2 + kReaches)(a, b) = (neighbours.back()(a, b) - neighbours.back()(b, a)) / pairs;
    }
  }
  for (int k = 0; k < kReaches; ++k) cue(2 + k) = cue(2 + k).log1p();
  cue(3 + kReaches) = cue(2 + kReaches).abs();
}

}  // namespace mbica::detail
