#include "offline/identity.hpp"

#include "base/assignment.hpp"

namespace mbica::detail {

// A blind method's sources come in any order. Each is the talker in whose moments it leads.
std::vector<int> identify(const Segment& segment, int known, Workers& workers) {
  const Separation& separation = *segment.separation;
  const Images& images = separation.images();
  const Scene& scene = separation.scene();
  if (separation.plan().guided) return segment.talkers;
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

}  // namespace mbica::detail
