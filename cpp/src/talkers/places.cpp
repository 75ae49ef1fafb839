#include "talkers/places.hpp"

#include <bitset>
#include <map>

namespace mbica::detail {
namespace {

constexpr int kQuiet = -2;
constexpr float kQuietEvidence = 0.25f;  // of a usual block's
constexpr std::size_t kExamplesPerPlace = 16, kMostExamples = 12 * kExamplesPerPlace;
constexpr int kVoiceBlocks = 32;  // 12 s, to know a voice by
constexpr int kSureBlocks = 64;   // after which one batch's mistake no longer ends a place
constexpr float kUnlikely = 100;  // as a distance between voices
constexpr int kLongTurnBlocks = 5;
constexpr float kLeastInLongTurns = 0.5f;
constexpr int kTurnBlocks = 3;  // in a row, with quiet ones between
constexpr float kLeastInTurns = 0.6f;

float median_evidence(const std::vector<BlockDirections>& blocks) {
  constexpr float kAudible = 0.05f;  // of the most
  std::vector<float> evidence;
  for (const BlockDirections& block : blocks) evidence.push_back(block.evidence);
  std::sort(evidence.begin(), evidence.end());
  const auto first = std::lower_bound(evidence.begin(), evidence.end(), kAudible * evidence.back());
  return first[(evidence.end() - first) / 2];
}

int count_live(unsigned live, int channels) {
  return static_cast<int>(
      std::bitset<kMostDirectionChannels>(live & ((1u << channels) - 1)).count());
}

unsigned commonest_live(const std::vector<BlockDirections>& blocks) {
  std::map<unsigned, int> counts;
  for (const BlockDirections& block : blocks) counts[block.live] += block.evidence > 0;
  return std::max_element(counts.begin(), counts.end(),
                          [](auto a, auto b) { return a.second < b.second; })
      ->first;
}

}  // namespace

Places::Places(int sample_rate, int channels, std::optional<int> wanted)
    : block_samples_(block_samples(sample_rate)), channels_(channels), wanted_(wanted) {}

void Places::add(std::vector<BlockDirections> blocks) {
  if (blocks.empty()) return;
  for (BlockDirections& block : blocks) {
    // One microphone shows no direction.
    if (count_live(block.live, channels_) < 2) block.evidence = 0;
  }
  usual_evidence_ = std::max(usual_evidence_, median_evidence(blocks));
  const std::size_t known = examples_.size();
  // Blocks compare on the microphones that all of them have, so a short outage is left out.
  const unsigned usual_live = commonest_live(blocks);
  for (BlockDirections& block : blocks) {
    const auto time = static_cast<std::int64_t>(labels_.size());
    labels_.push_back(kQuiet);
    if (block.evidence > kQuietEvidence * usual_evidence_ && (usual_live & ~block.live) == 0)
      examples_.push_back({std::move(block), time, kNobody});
  }
  if (examples_.size() == known) return;

  std::vector<const BlockDirections*> directions;
  std::vector<std::int64_t> times;
  for (const Example& example : examples_) {
    directions.push_back(&example.directions);
    times.push_back(example.time);
  }
  const std::vector<int> clusters =
      cluster_blocks(compare_directions(directions, channels_),
                     compare_directions(directions, channels_, Band::kLow),
                     count_live(usual_live, channels_), times, wanted_);
  const std::vector<int> names = name_clusters(clusters);
  for (std::size_t i = 0; i < examples_.size(); ++i) {
    if (i < known && voices_[examples_[i].place].blocks() >= kSureBlocks) continue;
    labels_[times[i]] = examples_[i].place = clusters[i] == kNobody ? kNobody : names[clusters[i]];
    if (i >= known && clusters[i] != kNobody)
      voices_[examples_[i].place].add(examples_[i].directions);
  }
  thin_examples();
}

// Each known place goes on in the cluster that took most of its examples.
std::vector<int> Places::name_clusters(const std::vector<int>& clusters) {
  std::vector<int> names(*std::max_element(clusters.begin(), clusters.end()) + 1, kNobody);
  std::map<int, std::map<int, int>> votes;
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    if (examples_[i].place != kNobody) ++votes[examples_[i].place][clusters[i]];
  }
  for (auto& [place, counts] : votes) {
    if (counts.size() > 1) counts.erase(kNobody);
    const int cluster = std::max_element(counts.begin(), counts.end(), [](auto a, auto b) {
                          return a.second < b.second;
                        })->first;
    if (cluster != kNobody && names[cluster] == kNobody) names[cluster] = place;
    if (voices_[place].blocks() < kSureBlocks)
      merged_into_[place] = cluster == kNobody ? kNobody : names[cluster];
  }
  for (int& name : names) {
    if (name != kNobody) continue;
    name = static_cast<int>(merged_into_.size());
    merged_into_.push_back(name);
    voices_.emplace_back();
  }
  return names;
}

// Keeps an even spread of each place's blocks, so older ones thin out by halves.
void Places::thin_examples() {
  std::map<int, std::vector<Example>> by_place;
  for (Example& example : examples_) {
    if (example.place != kNobody) by_place[example.place].push_back(std::move(example));
  }
  examples_.clear();
  std::vector<std::vector<Example>*> latest_first;
  for (auto& [place, own] : by_place) latest_first.push_back(&own);
  std::sort(latest_first.begin(), latest_first.end(),
            [](auto a, auto b) { return a->back().time > b->back().time; });
  for (std::vector<Example>* own : latest_first) {
    const std::size_t kept = std::min(own->size(), kExamplesPerPlace);
    if (examples_.size() + kept > kMostExamples) break;
    for (std::size_t i = 0; i < kept; ++i)
      examples_.push_back(std::move((*own)[i * own->size() / kept]));
  }
}

int Places::resolve(int place) const {
  while (place != kNobody && merged_into_[place] != place) place = merged_into_[place];
  return place;
}

// A place that starts after another has fallen silent for good, with the same voice, is a new seat.
std::vector<int> Places::find_talkers(const Guide& guide, const std::vector<Voice>& voices) const {
  // A stray solo or two does not count.
  constexpr double kStrayShare = 0.05;
  std::vector<std::int64_t> starts(guide.places), ends(guide.places), totals(guide.places),
      heard(guide.places);
  for (const Solo& solo : guide.solos) totals[solo.place] += solo.end - solo.start;
  for (const auto& [place, start, end] : guide.solos) {
    if (heard[place] <= kStrayShare * totals[place]) starts[place] = start;
    if (heard[place] < (1 - kStrayShare) * totals[place]) ends[place] = end;
    heard[place] += end - start;
  }
  std::vector<int> talkers, seats;  // each talker's latest
  for (int place = 0; place < guide.places; ++place) {
    // With no output left, the likeliest talker takes it in any case.
    const bool full = static_cast<int>(seats.size()) == wanted_.value_or(kMaxSources);
    int talker = kNobody;
    float least = full ? std::numeric_limits<float>::max() : Voice::kAlike;
    for (int n = 0; n < static_cast<int>(seats.size()); ++n) {
      const bool could_move =
          ends[seats[n]] <= starts[place] &&
          (full || std::min(voices[seats[n]].blocks(), voices[place].blocks()) >= kVoiceBlocks);
      const float distance =
          voices[seats[n]].distance(voices[place]) + (could_move ? 0 : kUnlikely);
      if (distance < least) least = distance, talker = n;
    }
    if (talker == kNobody) talker = static_cast<int>(seats.size()), seats.push_back(place);
    seats[talker] = place;
    talkers.push_back(talker);
  }
  return talkers;
}

Guide Places::guide() const {
  std::vector<Solo> runs;  // in blocks
  std::vector<int> sizes;
  int sounding = 0, previous = kNobody;
  for (std::int64_t time = 0; time < static_cast<std::int64_t>(labels_.size()); ++time) {
    int place = labels_[time];
    if (place == kQuiet) {
      if (time > 0 && labels_[time - 1] == kQuiet) previous = kNobody;
      continue;
    }
    ++sounding;
    place = resolve(place);
    if (place != kNobody) {
      if (place != previous) runs.push_back({place, time, time}), sizes.push_back(0);
      runs.back().end = time + 1;
      ++sizes.back();
    }
    previous = place;
  }

  // A place must have had a whole turn.
  Guide guide;
  std::map<int, int> numbers;
  int in_turns = 0, in_long_turns = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (sizes[i] < kTurnBlocks) continue;
    in_turns += sizes[i];
    if (sizes[i] >= kLongTurnBlocks) in_long_turns += sizes[i];
    if (numbers.emplace(runs[i].place, guide.places).second) ++guide.places;
  }
  // Short turns may be chance. They are believed only where no fixed filter could serve instead.
  const bool outnumbered = guide.places > channels_ && in_turns >= kLeastInTurns * sounding;
  if (!outnumbered && in_long_turns < kLeastInLongTurns * sounding) return {};
  for (const Solo& run : runs) {
    if (numbers.count(run.place))
      guide.solos.push_back(
          {numbers[run.place], run.start * block_samples_, run.end * block_samples_});
  }
  std::vector<Voice> voices(guide.places);
  for (int place = 0; place < static_cast<int>(voices_.size()); ++place) {
    if (numbers.count(resolve(place))) voices[numbers[resolve(place)]].add(voices_[place]);
  }
  guide.talkers = find_talkers(guide, voices);
  return guide;
}

}  // namespace mbica::detail
