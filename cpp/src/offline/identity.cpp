#include "offline/identity.hpp"

#include "base/assignment.hpp"

namespace mbica::detail {
namespace {

// Each is the talker in whose moments it leads.
std::vector<int> by_presence(const Segment& segment, int known, Workers& workers) {
  const Images& images = segment.separation->images();
  const Scene& scene = segment.separation->scene();
  if (images.sources < std::max(1, scene.talkers()) || scene.talkers() == 0)
    return count_up(images.sources);

  const int moments = static_cast<int>(images.rows.length() / scene.moment_samples);
  Eigen::ArrayXXf shares = Eigen::ArrayXXf::Constant(moments, images.sources, 1e-12f);
  workers.run(in_batches(moments, 32, [&](std::int64_t moment, int) {
    for (int row = 0; row < images.sources * images.channels; ++row) {
      shares(moment, row / images.channels) +=
          Eigen::VectorXf::Map(images.rows[row] + moment * scene.moment_samples,
                               scene.moment_samples)
              .squaredNorm();
    }
  }));
  shares.colwise() /= shares.rowwise().sum().eval();
  Scores scores{};
  Eigen::MatrixXf::Map(scores.data(), images.sources, images.sources).topRows(scene.talkers()) =
      scene.presence.topRows(moments).matrix().transpose() * shares.matrix();
  const Order order = best_order(scores.data(), images.sources);
  std::vector<int> talkers;
  for (int n = 0; n < images.sources; ++n) {
    // One that ICA alone has found comes after the scene's.
    talkers.push_back(order[n] < scene.talkers() ? segment.talkers[order[n]]
                                                 : order[n] - scene.talkers() + known);
  }
  return talkers;
}

}  // namespace

// A blind method's sources come in any order, and the scene may know too few of them.
std::vector<int> Identities::identify(const Segment& segment, int known, Workers& workers) {
  const Separation& separation = *segment.separation;
  most_sources_ = std::max(most_sources_, separation.images().sources);
  const bool strangers = most_sources_ > known;
  std::vector<int> talkers = segment.talkers;
  if (!separation.plan().guided)
    talkers = strangers && overlap_.size() > 0 ? by_overlap(segment)
                                               : by_presence(segment, known, workers);
  keep_overlap(segment, talkers);
  return talkers;
}

// Each is the talker whose sound it shares where the segments overlap.
std::vector<int> Identities::by_overlap(const Segment& segment) const {
  const Images& images = segment.separation->images();
  const int count = std::max<int>(images.sources, overlap_.cols());
  const auto samples =
      std::min<Eigen::Index>(overlap_.rows(), images.rows.length() - segment.offset);
  Scores scores{};
  for (int n = 0; n < images.sources; ++n) {
    Eigen::VectorXf::Map(&scores[n * count], overlap_.cols()) =
        overlap_.topRows(samples).transpose() *
        Eigen::VectorXf::Map(images.row(n, 0) + segment.offset, samples);
  }
  const Order order = best_order(scores.data(), count);
  return {order.begin(), order.begin() + images.sources};
}

void Identities::keep_overlap(const Segment& segment, const std::vector<int>& talkers) {
  const Images& images = segment.separation->images();
  const std::int64_t end = segment.offset + segment.end - segment.start;
  if (talkers.empty() || segment.separation->plan().guided) return overlap_.resize(0, 0);
  overlap_.setZero(images.rows.length() - end,
                   1 + *std::max_element(talkers.begin(), talkers.end()));
  for (int n = 0; n < images.sources; ++n)
    overlap_.col(talkers[n]) = Eigen::VectorXf::Map(images.row(n, 0) + end, overlap_.rows());
}

}  // namespace mbica::detail
