#include "scene/scene.hpp"

#include <algorithm>
#include <utility>

#include "base/assignment.hpp"
#include "base/buffer.hpp"

namespace mbica::detail {

int Scene::host_of(int channel) const { return index_of(channel, tracks); }

float Scene::crowded_share() const { return crowding.sum() / (presence.sum() + 1e-9f); }

void Scene::find_lulls(const Flags& quiet) {
  constexpr int kLullMoments = 16;  // shorter pauses may hold a faint voice, and do little harm
  const Flags empty = quiet && presence.rowwise().sum() < 0.25f;
  lulls.setZero(moments());
  for (auto first = empty.begin(); first != empty.end();) {
    first = std::find(first, empty.end(), true);
    const auto end = std::find(first, empty.end(), false);
    if (end - first >= kLullMoments)
      lulls.segment(first - empty.begin() + 1, end - first - 2).setOnes();
    first = end;
  }
}

bool Scene::in_lull(std::int64_t sample) const {
  return sample / moment_samples < lulls.size() && lulls[sample / moment_samples];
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
  if (start + known <= lulls.size()) found.lulls = lulls.segment(start, known);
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
  found.lulls = lulls;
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
