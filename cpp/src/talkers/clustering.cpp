#include "talkers/clustering.hpp"

#include <numeric>

namespace mbica::detail {
namespace {

using Eigen::MatrixXf;
using Eigen::VectorXf;

constexpr int kFirstClusters = 20;
constexpr int kLeastBlocks = 3;  // a short sentence
// A place differs from every blend of the others by this much, and by this share of its own
// likeness. In conversations, true places reach 0.1 and 0.58, and spurious ones 0.03 and 0.25.
constexpr float kLeastNovelty = 0.06f;
constexpr float kLeastNovelShare = 0.42f;
constexpr float kWantedMerit = 0.6f;  // of both, where the caller has said that there are so many
// Two kinds of sound from one talker alternate within a turn, far more often than talkers do.
constexpr float kUsualAlternation = 0.2f, kAlternationCost = 4;
constexpr float kLeastBlend = 0.6f, kMostBlend = 1.5f;  // the sum of a blend's weights
constexpr float kPureShare = 0.6f;  // of a place's likeness, which a block of it must reach
// Low notes hardly tell places a few centimetres apart, which are one swaying talker.
// To a pair of microphones, even neighbours 30 degrees apart look much alike.
constexpr float kSwayingCosine = 0.75f, kSwayingCosineOfPair = 0.82f;
constexpr float kLikenessNoise = 0.02f;
constexpr float kLeastWeight = 1e-6f;  // in bands

// (clusters x blocks), ones and zeros. By average linkage on the cosine.
MatrixXf first_clusters(const MatrixXf& products) {
  const auto count = products.rows();
  const VectorXf scale = (products.diagonal().array() + kLeastWeight).rsqrt();
  MatrixXf cosines = scale.asDiagonal() * products * scale.asDiagonal(),
           members = MatrixXf::Identity(count, count);
  constexpr float kJoined = -2;
  cosines.diagonal().setConstant(kJoined);
  for (auto left = count; left > std::clamp<Eigen::Index>(count / kLeastBlocks, 1, kFirstClusters);
       --left) {
    Eigen::Index a, b;
    cosines.colwise().maxCoeff().maxCoeff(&a);
    cosines.col(a).maxCoeff(&b);
    const float share = members.col(b).sum() / (members.col(a) + members.col(b)).sum();
    cosines.col(a) += share * (cosines.col(b) - cosines.col(a));
    cosines.row(a) = cosines.col(a).transpose().eval();
    cosines.col(b).setConstant(kJoined);
    cosines.row(b).setConstant(kJoined);
    cosines(a, a) = kJoined;
    members.col(a) += members.col(b);
    members.col(b).setZero();
  }
  return members.transpose();
}

MatrixXf rows_where(const MatrixXf& members, const std::function<bool(int)>& keep) {
  std::vector<int> kept;
  for (int k = 0; k < members.rows(); ++k) {
    if (keep(k)) kept.push_back(k);
  }
  return members(kept, Eigen::seqN(0, members.cols()));
}

MatrixXf large_enough(const MatrixXf& members) {
  return rows_where(members, [&](int k) { return members.row(k).sum() >= kLeastBlocks; });
}

struct Means {
  MatrixXf to_blocks, to_clusters;

  Means(const Likeness& likeness, const MatrixXf& members) {
    const MatrixXf products = members * likeness.products, weights = members * likeness.weights;
    to_blocks = products.array() / (weights.array() + kLeastWeight);
    to_clusters = (products * members.transpose()).array() /
                  ((weights * members.transpose()).array() + kLeastWeight);
  }
};

// Each block goes to the nearest cluster, if it is typical of it.
MatrixXf reassign(const Means& means) {
  const VectorXf own = means.to_clusters.diagonal();
  MatrixXf members = MatrixXf::Zero(own.size(), means.to_blocks.cols());
  for (int b = 0; b < members.cols(); ++b) {
    int k;
    (means.to_blocks.col(b) - own / 2).maxCoeff(&k);
    members(k, b) = means.to_blocks(k, b) > kPureShare * own[k] - kLikenessNoise;
  }
  return members;
}

// The squared distance from cluster k to the nearest blend of the others, by coordinate descent.
float novelty(const MatrixXf& likeness, int k) {
  constexpr int kRounds = 20;
  VectorXf blend = VectorXf::Zero(likeness.rows());
  int nearest;
  VectorXf gains = likeness.col(k) - likeness.diagonal() / 2;
  gains[k] = std::numeric_limits<float>::lowest();
  gains.maxCoeff(&nearest);
  blend[nearest] = 1;
  for (int round = 0; round < kRounds; ++round) {
    for (int j = 0; j < blend.size(); ++j) {
      if (j == k) continue;
      const float others = blend.sum() - blend[j];
      const float best = blend[j] + (likeness(j, k) - likeness.col(j).dot(blend)) /
                                        std::max(likeness(j, j), kLikenessNoise);
      blend[j] = std::max(0.0f, std::clamp(best, kLeastBlend - others, kMostBlend - others));
    }
  }
  return likeness(k, k) - 2 * likeness.col(k).dot(blend) + blend.dot(likeness * blend);
}

MatrixXf join_swaying(MatrixXf members, const Likeness& low_band, float least_cosine) {
  while (members.rows() > 1) {
    MatrixXf cosines = Means(low_band, members).to_clusters;
    const VectorXf scale = cosines.diagonal().array().max(kLikenessNoise).rsqrt();
    cosines = scale.asDiagonal() * cosines * scale.asDiagonal();
    cosines.diagonal().setZero();
    int a, b;
    const float likest = cosines.maxCoeff(&a, &b);
    if (likest < least_cosine) break;
    members.row(a) += members.row(b);
    members = rows_where(members, [&](int k) { return k != b; });
  }
  return members;
}

// The largest share of cluster k's blocks that lie next to those of any one other cluster.
float alternation(const MatrixXf& members, const std::vector<std::int64_t>& times, int k) {
  VectorXf neighbours = VectorXf::Zero(members.rows());
  for (int b = 0; b + 1 < members.cols(); ++b) {
    if (times[b + 1] == times[b] + 1)
      neighbours += members(k, b) * members.col(b + 1) + members(k, b + 1) * members.col(b);
  }
  neighbours[k] = 0;
  return neighbours.maxCoeff() / members.row(k).sum();
}

}  // namespace

std::vector<int> cluster_blocks(Likeness likeness, Likeness low_band, int channels,
                                const std::vector<std::int64_t>& times, std::optional<int> wanted) {
  MatrixXf members = large_enough(first_clusters(likeness.products));
  // A block is like itself by chance as well.
  for (Likeness* own : {&likeness, &low_band}) {
    own->products.diagonal().setZero();
    own->weights.diagonal().setZero();
  }
  while (members.rows() > 0) {
    for (int round = 0; round < 2 && members.rows() > 0; ++round)
      members = large_enough(reassign(Means(likeness, members)));
    if (members.rows() <= 1) break;
    const MatrixXf between = Means(likeness, members).to_clusters;
    Eigen::ArrayXf merits(members.rows());
    for (int k = 0; k < merits.size(); ++k) {
      merits[k] = novelty(between, k) / std::max(kLeastNovelty, kLeastNovelShare * between(k, k));
      merits[k] /=
          1 + kAlternationCost * std::max(0.0f, alternation(members, times, k) - kUsualAlternation);
    }
    if (merits.minCoeff() > (members.rows() <= wanted.value_or(0) ? kWantedMerit : 1)) break;
    // Of two clusters that explain each other, the smaller goes.
    const Eigen::ArrayXf sizes = members.rowwise().sum();
    int weakest;
    (merits.max(0.0f) * sizes / (sizes + kLeastBlocks) + (merits > 1).cast<float>() +
     kLeastWeight * sizes)
        .minCoeff(&weakest);
    members = rows_where(members, [&](int k) { return k != weakest; });
  }
  members = join_swaying(members, low_band, channels > 2 ? kSwayingCosine : kSwayingCosineOfPair);
  std::vector<int> places(times.size(), kNobody);
  for (int k = 0; k < members.rows(); ++k) {
    for (int b = 0; b < members.cols(); ++b) {
      if (members(k, b) > 0) places[b] = k;
    }
  }
  return places;
}

}  // namespace mbica::detail
