#include "scene/scene.hpp"

#include <algorithm>
#include <utility>

#include "base/assignment.hpp"
#include "base/buffer.hpp"

namespace mbica::detail {

int Scene::host_of(int channel) const { return index_of(channel, tracks); }

float Scene::crowded_share() const { return crowding.sum() / (presence.sum() + 1e-9f); }

std::pair<std::int64_t, std::int64_t> Scene::crowded_span() const {
  std::int64_t first = 0, last = moments();
  while (last > 0 && crowding[last - 1] < 0.5f) --last;
  while (first < last && crowding[first] < 0.5f) ++first;
  return {first * moment_samples, last * moment_samples};
}

bool Scene::has_turns() const {
  constexpr int kShortestTalkMoments = 24,
                kLeastTurnMoments = 4;  // 3 s in all, and half a second a turn
  if (talkers() == 0 || crowded_share() > 0.5f) return false;
  if (talkers() == 1) return stillness < 0.5f;
  int heard = 0, turns = 0, leader = -1;
  for (const auto moment : presence.rowwise()) {
    int loudest;
    if (moment.maxCoeff(&loudest) < 0.4f) continue;
    ++heard;
    turns += std::exchange(leader, loudest) != loudest;
  }
  return heard >= kLeastTurnMoments * turns && moments() >= kShortestTalkMoments;
}

Scene Scene::part(std::int64_t first, std::int64_t last) const {
  const std::int64_t start = std::min(first / moment_samples, moments()),
                     count = ceil_div<std::int64_t>(last - first, moment_samples),
                     known = std::min(count, moments() - start);
  Scene found{moment_samples, Eigen::ArrayXXf::Zero(count, talkers()), Eigen::ArrayXf::Zero(count),
              stillness, tracks};
  found.presence.topRows(known) = presence.middleRows(start, known);
  found.crowding.head(known) = crowding.segment(start, known);
  return found;
}

std::vector<int> Scene::speaking() const {
  const Eigen::ArrayXf surest = presence.colwise().maxCoeff();
  std::vector<int> found;
  for (int talker = 0; talker < talkers(); ++talker) {
    if (surest[talker] >= 0.4f * surest.maxCoeff()) found.push_back(talker);
  }
  return found;
}

Scene Scene::of(const std::vector<int>& chosen_talkers) const {
  Scene found{moment_samples, presence(Eigen::seqN(0, moments()), chosen_talkers), crowding,
              stillness};
  for (const int talker : chosen_talkers) found.tracks.push_back(track_of(talker));
  return found;
}

void Scene::append(const Scene& later) {
  presence.conservativeResize(moments() + later.moments(), later.talkers());
  presence.bottomRows(later.moments()) = later.presence;
  crowding.conservativeResize(moments());
  crowding.tail(later.moments()) = later.crowding;
}

}  // namespace mbica::detail
