#include "scene/follower.hpp"

#include "scene/judge.hpp"
#include "scene/linkage.hpp"
#include "scene/loudness.hpp"

namespace mbica::detail {
namespace {

constexpr int kMostSightings = 96, kKeptSightings = 60;
constexpr float kLeastTalkerMoments = 1.5f;  // that make a talker: a "yes"
constexpr float kMostDoubt = 0.6f;  // that two groups are one; a walker's ends are doubted most
constexpr float kLeastShareOfCrowd = 0.2f;  // against the largest group
constexpr int kShortestClipMoments = 12;    // 1.5 s

struct Ruling : Verdict {
  Eigen::ArrayXXf apart;  // 1 for the pairs that cannot be one talker
};

Ruling judge_by_all_cues(const Sightings& sightings) {
  std::vector<Loudness> levels;
  for (const Sighting& one : sightings.all()) levels.emplace_back(one, sightings.channels());
  Ruling verdict{judge(sightings.cues()),
                 Eigen::ArrayXXf::NullaryExpr(levels.size(), levels.size(),
                                              [&](Eigen::Index a, Eigen::Index b) -> float {
                                                return levels[a].rules_out(levels[b]);
                                              })};
  verdict.same *= 1 - verdict.apart;
  // A fan in one place is as clear as any talker, but far less voiced than the best of them.
  Eigen::ArrayXf voicing(sightings.count());
  for (int s = 0; s < sightings.count(); ++s) voicing[s] = sightings.all()[s].voiced_share();
  const Eigen::ArrayXf voiced =
      ((voicing / (voicing.maxCoeff() + kSlight) - 0.4f) / 0.3f).max(kSlight).min(1.0f);
  verdict.clear *= voiced;
  verdict.voice *= voiced;
  for (int s = 0; s < sightings.count(); ++s) {
    if (sightings.all()[s].crowded) verdict.crowded[s] = 1;
  }
  return verdict;
}

Eigen::ArrayXf clear_moments(const Sightings& sightings, const Verdict& verdict) {
  Eigen::ArrayXf moments = verdict.clear.square();
  for (int s = 0; s < moments.size(); ++s)
    moments[s] *= std::min(sightings.all()[s].moments, kPlentyOfMoments);
  return moments + kSlight;
}

bool is_crowd(const Verdict& verdict, const Eigen::ArrayXf& weights) {
  return 2 * (verdict.crowded * weights).sum() > weights.sum();
}

// (sightings x groups): each member's weight.
Eigen::MatrixXf members_of(const std::vector<int>& groups, const Eigen::ArrayXf& weights) {
  Eigen::MatrixXf members =
      Eigen::MatrixXf::Zero(weights.size(), *std::max_element(groups.begin(), groups.end()) + 1);
  for (int s = 0; s < weights.size(); ++s) members(s, groups[s]) = weights[s];
  return members;
}

// Known talkers are one with themselves, and never with each other.
Eigen::ArrayXXf keeping_known_apart(Eigen::ArrayXXf distances, const Sightings& sightings) {
  constexpr float kApart = 1e9f;
  for (int i = 0; i < distances.size(); ++i) {
    const int a = sightings.all()[i % distances.rows()].talker,
              b = sightings.all()[i / distances.rows()].talker;
    if (std::min(a, b) != Sighting::kUnknown) distances(i) = a == b ? 0 : kApart;
  }
  return distances;
}

int known_talker(const Sightings& sightings, const Eigen::VectorXf& members) {
  int talker = Sighting::kUnknown;
  for (int s = 0; s < members.size(); ++s) {
    if (members[s] > 0) talker = std::max(talker, sightings.all()[s].talker);
  }
  return talker;
}

// Puts each known talker's group under their number, and the others after those.
Eigen::MatrixXf in_known_order(const Eigen::MatrixXf& groups, const Sightings& sightings, int known,
                               int most) {
  Eigen::MatrixXf ordered = Eigen::MatrixXf::Zero(groups.rows(), known + groups.cols());
  int next = known;
  for (const auto group : groups.colwise()) {
    const int talker = known_talker(sightings, group);
    ordered.col(talker == Sighting::kUnknown ? next++ : talker) += group;
  }
  return ordered.leftCols(std::min(next, most));
}

// A group is a talker if enough of it is likelier to be somebody new than anybody larger.
Eigen::MatrixXf count_talkers(const Sightings& sightings, const Ruling& verdict,
                              const Eigen::ArrayXf& weights) {
  // Pairs that are ruled out count against, or unclear sightings would bridge two hosts.
  const Eigen::ArrayXXf votes = verdict.same - verdict.apart;
  const Eigen::MatrixXf groups =
      members_of(link(keeping_known_apart(1 - votes, sightings), weights, Linkage::kAverage, 1,
                      static_cast<int>(weights.size()), kMostDoubt),
                 weights);
  Eigen::RowVectorXf sizes = groups.colwise().sum();
  const Eigen::MatrixXf shares = groups * sizes.cwiseInverse().asDiagonal(),
                        same = (shares.transpose() * votes.matrix() * shares).cwiseMax(0);
  // In a crowd, blends of the talkers make small groups of their own, the more the longer it lasts.
  const bool crowd = is_crowd(verdict, weights);
  const float least = std::max(kLeastTalkerMoments, crowd * kLeastShareOfCrowd * sizes.maxCoeff());
  const std::size_t most = crowd && sightings.first_count > 0
                               ? std::max(sightings.first_count, sightings.channels())
                               : sizes.size();
  std::vector<int> talkers;
  for (int round = 0; round < sizes.size(); ++round) {
    int group;
    const float size = sizes.maxCoeff(&group), novelty = 1 - same.col(group)(talkers).sum();
    const bool known = known_talker(sightings, groups.col(group)) != Sighting::kUnknown;
    if (talkers.empty() || known ||
        (talkers.size() < most && size * std::max(0.0f, 2 * novelty - 1) > least))
      talkers.push_back(group);
    sizes[group] = -1;
  }
  return groups(Eigen::seqN(0, groups.rows()), talkers);
}

// The ends of a walk are unlike, so its parts may be counted as two. They are one chain if they
// have the same pitch, and somewhere a clear sighting of each is surely the same talker.
Eigen::MatrixXf join_chains(Eigen::MatrixXf talkers, const Sightings& sightings,
                            const Ruling& verdict) {
  constexpr float kLeastOdds = 0.7f;
  const Eigen::VectorXf alone = verdict.clear.square() * (1 - verdict.crowded);
  const Eigen::MatrixXf links = alone.asDiagonal() * verdict.same.matrix() * alone.asDiagonal();
  const auto pitch_roots = [&](const Eigen::VectorXf& members) -> Eigen::VectorXf {
    Eigen::ArrayXf pitches = Eigen::ArrayXf::Zero(kPitches);
    for (int s = 0; s < members.size(); ++s) pitches += members[s] * sightings.all()[s].pitches;
    return pitches.sqrt().matrix().normalized();
  };
  const auto odds_of = [&](Eigen::Index a, Eigen::Index b) {
    const Eigen::VectorXf first = talkers.col(a).cwiseSign(), second = talkers.col(b).cwiseSign();
    const int known = std::min(known_talker(sightings, first), known_talker(sightings, second));
    if (a >= b || known != Sighting::kUnknown || first.dot(verdict.apart.matrix() * second) > 0)
      return 0.0f;
    return pitch_roots(first).dot(pitch_roots(second)) *
           (first.asDiagonal() * links * second.asDiagonal()).maxCoeff();
  };
  int a, b;
  while (Eigen::ArrayXXf::NullaryExpr(talkers.cols(), talkers.cols(), odds_of).maxCoeff(&a, &b) >
         kLeastOdds) {
    talkers.col(a) += talkers.col(b);
    talkers.col(b) = talkers.rightCols<1>();
    talkers.conservativeResize(Eigen::NoChange, talkers.cols() - 1);
  }
  return talkers;
}

Eigen::ArrayXXf surprise(const Verdict& verdict) {
  return -(verdict.same + kSlight).log() + kSlight;
}

// For a count that is lower than the one found. Starting anew could lose a talker who was clear.
Eigen::MatrixXf join_into(int count, const Eigen::MatrixXf& talkers, const Sightings& sightings,
                          const Verdict& verdict) {
  const Eigen::VectorXf sizes = talkers.colwise().sum();
  const Eigen::MatrixXf shares = talkers * sizes.cwiseInverse().asDiagonal(),
                        distances = keeping_known_apart(surprise(verdict), sightings);
  return talkers * members_of(link_into(count, shares.transpose() * distances * shares, sizes,
                                        Linkage::kAverage),
                              Eigen::ArrayXf::Ones(sizes.size()));
}

// Noise goes with any noise, and the rest with what is the same talker, and as clear.
void join_surest(Sightings& sightings) {
  const Ruling verdict = judge_by_all_cues(sightings);
  if (sightings.first_count == 0)
    sightings.first_count = static_cast<int>(
        count_talkers(sightings, verdict, clear_moments(sightings, verdict)).cols());
  const auto both = [](const Eigen::ArrayXf& shares) -> Eigen::ArrayXXf {
    return (shares.matrix() * shares.matrix().transpose()).array();
  };
  const Eigen::ArrayXXf alike =
      both(verdict.voice) * verdict.same * (both(verdict.clear) + both(1 - verdict.clear)).sqrt() +
      both(1 - verdict.voice);
  const Eigen::ArrayXXf distances = -(alike + kSlight).log().min(0.0f);
  for (int s = 0; s < sightings.count(); ++s) {
    if (verdict.crowded[s] > 0.5f && sightings.all()[s].talker == Sighting::kUnknown)
      sightings.mark_crowded(s);
  }
  sightings.join(link_into(kKeptSightings, keeping_known_apart(distances, sightings),
                           (clear_moments(sightings, verdict) + 1).sqrt(), Linkage::kWard));
}

}  // namespace

void follow(Sightings& sightings, Sighting moment) {
  sightings.add(std::move(moment));
  if (sightings.count() > kMostSightings) join_surest(sightings);
}

Cast find_talkers(Sightings& sightings, const std::vector<bool>& ignored, Count count,
                  int moment_samples) {
  sightings.flush();
  Cast cast{{moment_samples, Eigen::ArrayXXf::Zero(sightings.moments(), std::max(1, count.known)),
             Eigen::ArrayXf::Zero(sightings.moments())},
            false};
  if (sightings.count() == 0) return cast;
  const Ruling verdict = judge_by_all_cues(sightings);
  Eigen::ArrayXf counted_share = Eigen::ArrayXf::Ones(sightings.count());
  for (std::int64_t moment = 0; moment < sightings.moments(); ++moment) {
    const int s = sightings.sighting_at(moment);
    if (ignored[moment] && s != Sightings::kNone)
      counted_share[s] -= 1 / sightings.all()[s].moments;
  }
  const Eigen::ArrayXf weights =
      clear_moments(sightings, verdict) * (2 * counted_share - 1).max(kSlight);
  Eigen::MatrixXf members =
      join_chains(count_talkers(sightings, verdict, weights), sightings, verdict);
  const int counted = static_cast<int>(members.cols()),
            kept = count.wanted.value_or(std::min(counted, count.most));
  cast.past_the_limit = !count.wanted && counted > count.most;
  if (kept < counted) members = join_into(kept, members, sightings, verdict);
  if (kept > counted)
    members = members_of(
        link_into(kept, keeping_known_apart(surprise(verdict), sightings), weights, Linkage::kWard),
        weights);
  members = in_known_order(members, sightings, count.known, count.wanted.value_or(count.most));

  // (sightings x talkers)
  Eigen::ArrayXXf whose = (verdict.same.matrix() * members).array().rowwise() /
                              members.colwise().sum().array().max(kSlight * kSlight) +
                          (members.array() > 0).cast<float>().colwise() * verdict.clear +
                          kSlight * kSlight;
  whose.colwise() *= (verdict.voice / verdict.voice.maxCoeff() / whose.rowwise().sum()).eval();
  // ICA needs neither voices nor turns. It gets sound that is nothing like a voice, sources that
  // the caller has counted but that never take turns, and clips too short to judge.
  const bool for_ica = (verdict.voice * weights).sum() < 0.5f * weights.sum() ||
                       (counted == 1 && kept > 1) || sightings.moments() < kShortestClipMoments;
  Scene& scene = cast.scene;
  scene.stillness = (verdict.still * weights).sum() / weights.sum();
  scene.presence.setZero(sightings.moments(), whose.cols());
  for (std::int64_t moment = 0; moment < scene.moments(); ++moment) {
    const int s = sightings.sighting_at(moment);
    if (s == Sightings::kNone || ignored[moment]) continue;
    scene.presence.row(moment) = whose.row(s);
    scene.crowding[moment] = (for_ica ? 1 : verdict.crowded[s]) * scene.presence.row(moment).sum();
  }
  return cast;
}

}  // namespace mbica::detail
