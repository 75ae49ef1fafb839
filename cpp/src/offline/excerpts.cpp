#include "offline/excerpts.hpp"

#include <algorithm>

namespace mbica::detail {
namespace {

constexpr std::int64_t kMostBlocks = 26, kLeastBlocks = 3;  // for each place: 10 s and 1 s
constexpr int kPauseBlocks = 8;
constexpr float kPauseAgeing = 1.5f;  // in power, for each segment: the noise may change

// A hard edge would be a click from nowhere. The fade leaves any offset alone.
Backlog faded_copy(const Backlog& backlog, int channels, std::int64_t start, std::int64_t end,
                   int edge) {
  const Eigen::ArrayXf fade = make_window(Window::kSine, 2 * edge).square();
  Backlog copy(channels);
  copy.append(backlog, start, end);
  for (int c = 0; c < channels; ++c) {
    auto samples = Eigen::ArrayXf::Map(copy.row(c, 0), copy.samples());
    const float offset = samples.mean();
    samples.head(edge) = offset + (samples.head(edge) - offset) * fade.head(edge);
    samples.tail(edge) = offset + (samples.tail(edge) - offset) * fade.tail(edge);
  }
  return copy;
}

}  // namespace

Excerpts::Excerpts(const Guide& guide, int channels, int block_samples, std::int64_t most_samples)
    : guide_(guide),
      channels_(channels),
      block_samples_(block_samples),
      samples_each_(block_samples * std::clamp(most_samples / count_talkers(guide) / block_samples,
                                               kLeastBlocks, kMostBlocks)),
      kept_(guide.places) {}

// Those that speak in the segment, most first, and then the latest seat of every other talker.
std::vector<int> Excerpts::places_for(std::int64_t first, std::int64_t last) const {
  std::vector<std::int64_t> spoken(guide_.places);
  std::vector<int> seats(count_talkers(guide_), -1), places;
  for (const Solo& solo : guide_.solos) {
    if (solo.start >= last) break;
    spoken[solo.place] +=
        std::max<std::int64_t>(0, std::min(solo.end, last) - std::max(solo.start, first));
    if (!kept_[solo.place].empty() || spoken[solo.place] > 0)
      seats[guide_.talkers[solo.place]] = solo.place;
  }
  for (int place = 0; place < guide_.places; ++place) {
    if (spoken[place] > 0 || seats[guide_.talkers[place]] == place) places.push_back(place);
  }
  std::stable_sort(places.begin(), places.end(),
                   [&](int a, int b) { return spoken[a] > spoken[b]; });
  places.resize(std::min<std::size_t>(places.size(), kMaxSources));
  return places;
}

GuidedSegment Excerpts::compose(const Backlog& backlog, std::int64_t first,
                                std::int64_t last) const {
  GuidedSegment segment{Backlog(channels_), 0, {}};
  Guide& guide = segment.guide;
  const std::vector<int> places = places_for(first, last);
  for (const Pause& pause : pauses_) segment.sound.append(pause.sound, 0, block_samples_);
  for (const int place : places) {
    for (const Backlog& excerpt : kept_[place]) {
      guide.solos.push_back(
          {guide.places, segment.sound.end(), segment.sound.end() + excerpt.samples()});
      segment.sound.append(excerpt, excerpt.start(), excerpt.end());
    }
    guide.talkers.push_back(guide_.talkers[place]);
    ++guide.places;
  }
  segment.lead = segment.sound.end();
  segment.sound.append(backlog, first, last);
  for (const Solo& solo : guide_.solos) {
    const auto place = std::find(places.begin(), places.end(), solo.place);
    if (solo.end <= first || solo.start >= last || place == places.end()) continue;
    const std::int64_t shift = segment.lead - first;
    guide.solos.push_back({static_cast<int>(place - places.begin()),
                           std::max(solo.start, first) + shift, std::min(solo.end, last) + shift});
  }
  return segment;
}

void Excerpts::remember_pauses(const Backlog& backlog, std::int64_t first, std::int64_t last) {
  for (Pause& pause : pauses_) pause.power *= kPauseAgeing;
  for (std::int64_t start = first; start + block_samples_ <= last; start += block_samples_) {
    float power = 0;
    for (int c = 0; c < channels_; ++c) {
      const auto samples = Eigen::ArrayXf::Map(backlog.row(c, start), block_samples_);
      power += (samples - samples.mean()).square().mean();
    }
    const auto place = std::find_if(pauses_.begin(), pauses_.end(),
                                    [&](const Pause& pause) { return power < pause.power; });
    if (power == 0 || place - pauses_.begin() == kPauseBlocks) continue;
    pauses_.insert(
        place, {faded_copy(backlog, channels_, start, start + block_samples_, block_samples_ / 16),
                power});
    if (pauses_.size() > kPauseBlocks) pauses_.pop_back();
  }
}

void Excerpts::remember(const Backlog& backlog, std::int64_t first, std::int64_t last) {
  remember_pauses(backlog, first, last);
  for (const Solo& solo : guide_.solos) {
    const std::int64_t end = std::min(solo.end, last),
                       start = std::max({solo.start, first, end - samples_each_});
    if (end - start < kLeastBlocks * block_samples_) continue;
    std::deque<Backlog>& kept = kept_[solo.place];
    kept.push_back(faded_copy(backlog, channels_, start, end, block_samples_ / 4));
    std::int64_t total = 0;
    for (const Backlog& one : kept) total += one.samples();
    for (; total > samples_each_; kept.pop_front()) total -= kept.front().samples();
  }
}

}  // namespace mbica::detail
