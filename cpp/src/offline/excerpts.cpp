#include "offline/excerpts.hpp"

#include <algorithm>

namespace mbica::detail {
namespace {

constexpr std::int64_t kMostExcerptMoments = 32,
                       kShortestSoloMoments = 4;  // for each talker: 4 s and 0.5 s
constexpr float kSure = 0.7f;
constexpr std::size_t kPauses = 6;
constexpr int kPauseMoments = 3;
constexpr float kPauseAgeing = 1.5f;  // in power, for each segment: the noise may change

float power_of(const Backlog& backlog, int channels, std::int64_t first, std::int64_t last) {
  float power = 0;
  for (int c = 0; c < channels; ++c) {
    const auto samples = Eigen::ArrayXf::Map(backlog.row(c, first), last - first);
    power += (samples - samples.mean()).square().mean();
  }
  return power;
}

}  // namespace

Excerpts::Excerpts(const Scene& scene, int channels, std::int64_t most_samples)
    : scene_(scene),
      channels_(channels),
      moments_each_(std::clamp<std::int64_t>(most_samples / scene.talkers() / scene.moment_samples,
                                             kShortestSoloMoments, kMostExcerptMoments)),
      solos_(scene.talkers()),
      composed_(channels) {}

// A hard edge would be a click from nowhere. The fade leaves any offset alone.
Excerpts::Excerpt Excerpts::cut(const Backlog& backlog, std::int64_t first,
                                std::int64_t last) const {
  const int edge = scene_.moment_samples / 4;
  const Eigen::ArrayXf fade = make_window(Window::kSine, 2 * edge).square();
  Excerpt excerpt{Backlog(channels_), scene_.part(first, last),
                  power_of(backlog, channels_, first, last)};
  excerpt.sound.append(backlog, first, last);
  for (int c = 0; c < channels_; ++c) {
    auto samples = Eigen::ArrayXf::Map(excerpt.sound.row(c, 0), last - first);
    const float offset = samples.mean();
    samples.head(edge) = offset + (samples.head(edge) - offset) * fade.head(edge);
    samples.tail(edge) = offset + (samples.tail(edge) - offset) * fade.tail(edge);
  }
  return excerpt;
}

Excerpts::Excerpt Excerpts::silence_like(const Backlog& backlog) const {
  Excerpt gap = cut(backlog, 0, kBlockMoments * scene_.moment_samples);
  for (int c = 0; c < channels_; ++c) {
    auto samples = Eigen::ArrayXf::Map(gap.sound.row(c, 0), gap.sound.end());
    samples.setConstant(samples.mean());
  }
  gap.scene.presence.setZero();
  gap.scene.crowding.setZero();
  return gap;
}

GuidedSegment Excerpts::compose(const Backlog& backlog, std::int64_t first, std::int64_t last,
                                std::int64_t horizon) {
  composed_.clear();
  Scene scene = scene_.part(0, 0);
  const auto append = [&](const Excerpt& excerpt) {
    composed_.append(excerpt.sound, 0, excerpt.sound.end());
    scene.append(excerpt.scene);
  };
  const Scene own = scene_.part(first, last);
  std::for_each(pauses_.begin(), pauses_.end(), append);
  for (int talker = 0; talker < scene_.talkers(); ++talker) {
    // Who has the floor here needs less of the past.
    auto moments = (own.presence.col(talker) > kSure).count();
    auto oldest = solos_[talker].end();
    while (oldest != solos_[talker].begin() && moments < moments_each_)
      moments += (--oldest)->scene.moments();
    std::for_each(oldest, solos_[talker].end(), append);
    for (const auto& [start, end] : find_solos(talker, last, horizon)) {
      const std::int64_t taken =
          std::min((end - start) / scene_.moment_samples, moments_each_ - moments);
      if (taken < kShortestSoloMoments) break;
      append(cut(backlog, start, start + taken * scene_.moment_samples));
      moments += taken;
    }
  }
  // Other segments start with a context, which keeps the excerpts out of their frames.
  if (first == 0 && composed_.end() > 0) append(silence_like(backlog));
  const std::int64_t lead = composed_.end();
  composed_.append(backlog, first, last);
  scene.append(own);
  return {composed_.view(0, composed_.end()), lead, std::move(scene)};
}

void Excerpts::remember_pauses(const Backlog& backlog, std::int64_t first, std::int64_t last) {
  for (Excerpt& pause : pauses_) pause.power *= kPauseAgeing;
  const int samples = kPauseMoments * scene_.moment_samples;
  for (std::int64_t start = first; start + samples <= last; start += samples) {
    const float power = power_of(backlog, channels_, start, start + samples);
    const auto place = std::find_if(pauses_.begin(), pauses_.end(),
                                    [&](const Excerpt& pause) { return power < pause.power; });
    if (power == 0 || place - pauses_.begin() == kPauses) continue;
    pauses_.insert(place, cut(backlog, start, start + samples));
    if (pauses_.size() > kPauses) pauses_.pop_back();
  }
}

// A solo runs from one of a talker's sure moments to another, with nobody else's between.
std::vector<Excerpts::Span> Excerpts::find_solos(int talker, std::int64_t first,
                                                 std::int64_t last) const {
  const Scene own = scene_.part(first, last);
  const std::int64_t step = scene_.moment_samples, moments = (last - first) / step;
  const Eigen::ArrayXf others = own.presence.rowwise().sum() - own.presence.col(talker);
  std::vector<Span> solos;
  for (std::int64_t start = 0; start < moments; ++start) {
    if (own.presence(start, talker) <= kSure) continue;
    std::int64_t end = start + 1;
    for (std::int64_t t = end; t < moments && t <= end + 1 && others[t] < 1 - kSure; ++t) {
      if (own.presence(t, talker) > kSure) end = t + 1;
    }
    if (end - start >= kShortestSoloMoments)
      solos.push_back({first + start * step, first + end * step});
    start = end;
  }
  return solos;
}

void Excerpts::remember(const Backlog& backlog, std::int64_t first, std::int64_t last) {
  remember_pauses(backlog, first, last);
  for (int talker = 0; talker < scene_.talkers(); ++talker) {
    std::deque<Excerpt>& solos = solos_[talker];
    for (const auto& [start, end] : find_solos(talker, first, last))
      solos.push_back(
          cut(backlog, std::max(start, end - moments_each_ * scene_.moment_samples), end));
    std::int64_t total = 0;
    for (const Excerpt& solo : solos) total += solo.scene.moments();
    for (; total > moments_each_; solos.pop_front()) total -= solos.front().scene.moments();
  }
}

}  // namespace mbica::detail
