#include "scene/memory.hpp"

#include "base/refusals.hpp"

namespace mbica::detail {
namespace {

constexpr int kKeptEach = 5;
constexpr float kKeptMoments = 24;     // the most that a sighting counts for
constexpr float kLeastPurity = 0.85f;  // of the talker's purest
constexpr int kHeader = 5, kTraits = kHeader + kCepstra + kPitches;
constexpr float kLargestValue = 1e6f;

std::size_t record_size(std::size_t channels) {
  return kTraits + kGroups * channels * channels * kLanes;
}

void append(const Sighting& sighting, int talker, std::vector<float>& numbers) {
  constexpr std::uint32_t kAllChannels = (1 << kMostSpatialChannels) - 1;
  numbers.insert(numbers.end(),
                 {static_cast<float>(talker), static_cast<float>(sighting.live & kAllChannels)});
  const std::size_t sums = numbers.size();
  numbers.insert(numbers.end(), {sighting.moments, sighting.evidence, sighting.voicing});
  numbers.insert(numbers.end(), sighting.cepstrum.begin(), sighting.cepstrum.end());
  numbers.insert(numbers.end(), sighting.pitches.begin(), sighting.pitches.end());
  for (const Lanes& lanes : sighting.directions)
    numbers.insert(numbers.end(), lanes.lane, lanes.lane + kLanes);
  Eigen::ArrayXf::Map(&numbers[sums], numbers.size() - sums) *=
      std::min(1.0f, kKeptMoments / sighting.moments);
}

}  // namespace

void check_talkers(const Talkers& talkers, int channels) {
  require(talkers.version == Talkers::kVersion, Cause::kFormat, "the {talkers} have version ",
          talkers.version, ", and this release reads only ", Talkers::kVersion);
  const auto& [version, count, levels, listened, sightings] = talkers;
  const std::size_t size = record_size(listened.size());
  bool sound = 1 <= count && count <= kMaxSources && 2 <= listened.size() &&
               listened.size() <= kMostSpatialChannels && sightings.size() % size == 0 &&
               sightings.size() <= size * count * kKeptEach;
  for (const float level : levels) sound &= std::isfinite(level) && level >= 0;
  for (const float value : sightings) sound &= std::abs(value) < kLargestValue;
  for (const int c : listened) sound &= 0 <= c && c < static_cast<int>(levels.size());
  for (std::size_t at = 0; sound && at < sightings.size(); at += size) {
    const auto header = Eigen::ArrayXf::Map(&sightings[at], kHeader);
    const auto pitches = Eigen::ArrayXf::Map(&sightings[at + kHeader + kCepstra], kPitches);
    sound = (header >= 0).all() && (pitches >= 0).all() && header[0] < count && header[2] >= 1 &&
            header[3] > 0 && header[4] <= 1.001f * header[3];
  }
  require(sound, Cause::kFormat, "the {talkers} are damaged; start again without them");
  require(static_cast<int>(levels.size()) == channels, Cause::kFormat,
          "the {talkers} are from another rig: it had ", levels.size(),
          " channels, and this recording has ", channels);
}

std::vector<Sighting> recall(const Talkers& talkers) {
  const std::size_t size = record_size(talkers.listened.size());
  std::vector<Sighting> sightings;
  for (std::size_t at = 0; at < talkers.sightings.size(); at += size) {
    const float* numbers = &talkers.sightings[at];
    Sighting& one = sightings.emplace_back();
    one.talker = static_cast<int>(numbers[0]);
    one.live = static_cast<std::uint32_t>(numbers[1]);
    one.moments = numbers[2];
    one.evidence = numbers[3];
    one.voicing = numbers[4];
    one.cepstrum = Eigen::ArrayXf::Map(numbers + kHeader, kCepstra);
    one.pitches = Eigen::ArrayXf::Map(numbers + kHeader + kCepstra, kPitches);
    for (std::size_t i = kTraits; i < size; i += kLanes)
      array_of(one.directions.emplace_back()) = LaneArray::Map(numbers + i);
  }
  return sightings;
}

// A sighting is theirs whose source had its moments. Those close in time are kept as one.
std::vector<float> memorise(const Sightings& sightings, const Eigen::ArrayXXf& powers) {
  Eigen::ArrayXXf shares = Eigen::ArrayXXf::Zero(sightings.count(), powers.cols());
  for (std::int64_t t = 0; t < sightings.moments(); ++t) {
    if (const int s = sightings.sighting_at(t); s != Sightings::kNone)
      shares.row(s) += sightings.voicing_at(t) / sightings.all()[s].moments * powers.row(t) /
                       (powers.row(t).sum() + 1e-20f);
  }
  std::vector<float> numbers;
  for (int talker = 0; talker < powers.cols() && sightings.count() > 0; ++talker) {
    const float least = std::max(kLeastPurity * shares.col(talker).maxCoeff(), 1e-3f);
    std::vector<const Sighting*> own;
    for (int s = 0; s < sightings.count(); ++s) {
      const Sighting& one = sightings.all()[s];
      const bool leads = shares(s, talker) >= std::max(least, shares.row(s).maxCoeff());
      if (one.talker == talker || (one.talker == Sighting::kUnknown && leads)) own.push_back(&one);
    }
    const std::size_t kept = std::min<std::size_t>(own.size(), kKeptEach);
    for (std::size_t k = 0; k < kept; ++k) {
      const std::size_t first = k * own.size() / kept;
      Sighting sum = *own[first];
      for (std::size_t i = first + 1; i < (k + 1) * own.size() / kept; ++i) sum.add(*own[i]);
      append(sum, talker, numbers);
    }
  }
  return numbers;
}

}  // namespace mbica::detail
