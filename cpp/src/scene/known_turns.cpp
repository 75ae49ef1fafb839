#include "scene/known_turns.hpp"

namespace mbica::detail {
namespace {

constexpr float kWithinTurn = 0.5f;   // the least presence there
constexpr float kOutsideTurn = 0.4f;  // and the most there
constexpr float kCrowdShare = 0.6f;   // of the talkers

// (moments x talkers): how much of each moment lies in their turns.
Eigen::ArrayXXf cover(const std::vector<Turn>& turns, int talkers, std::int64_t moments,
                      double moment_s) {
  Eigen::ArrayXXf inside = Eigen::ArrayXXf::Zero(moments, talkers);
  for (const Turn& turn : turns) {
    const double start = std::clamp<double>(turn.start_s / moment_s, 0, moments),
                 end = std::min<double>(turn.end_s / moment_s, moments);
    for (auto t = static_cast<std::int64_t>(start); t < end; ++t)
      inside(t, turn.source) +=
          static_cast<float>(std::min<double>(end, t + 1) - std::max<double>(start, t));
  }
  return inside.min(1.0f);
}

}  // namespace

void take_turns(const std::vector<Turn>& turns, int talkers, const Sightings& sightings,
                int sample_rate, Scene& scene) {
  const Eigen::ArrayXXf inside = cover(turns, talkers, scene.moments(),
                                       static_cast<double>(scene.moment_samples) / sample_rate);
  const Eigen::ArrayXf voice = scene.presence.rowwise().sum(), speaking = inside.rowwise().sum();
  // A sighting's own moments name it, and so do those of the talker that it was heard as.
  const Eigen::ArrayXXf votes = inside.colwise() / speaking.max(1.0f).square();
  Eigen::ArrayXXf of_talkers =
      (scene.presence.matrix().transpose() * votes.matrix()).array().square();
  of_talkers.colwise() /= (of_talkers.rowwise().sum() + 1e-9f).eval();
  Eigen::ArrayXXf names = Eigen::ArrayXXf::Zero(sightings.count(), talkers);
  const Eigen::ArrayXXf heard_as = scene.presence.matrix() * of_talkers.matrix();
  for (std::int64_t t = 0; t < scene.moments(); ++t) {
    if (const int s = sightings.sighting_at(t); s != Sightings::kNone)
      names.row(s) += votes.row(t) + heard_as.row(t) / 2;
  }
  names = names.square();
  names.colwise() /= (names.rowwise().sum() + 1e-9f).eval();

  scene.presence = kWithinTurn * inside;
  for (std::int64_t t = 0; t < scene.moments(); ++t) {
    if (const int s = sightings.sighting_at(t); s != Sightings::kNone)
      scene.presence.row(t) =
          scene.presence.row(t).max(voice[t] * names.row(s) * inside.row(t).max(kOutsideTurn));
  }
  scene.crowding = (speaking > std::max(1.5f, kCrowdShare * talkers)).cast<float>() *
                   scene.presence.rowwise().sum();
}

}  // namespace mbica::detail
