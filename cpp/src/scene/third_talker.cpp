#include "scene/third_talker.hpp"

#include <algorithm>

namespace mbica::detail {
namespace {

constexpr int kSpellMoments = 16;
// Against the spread of a moment's correlation. Two talkers pass the least lead about once in 300.
constexpr float kChancePeak = 4.5f, kLeastLead = 0.25f;
constexpr float kDoubtMoments = 32;  // a short clip must show more

// (3 x moments): the peaks at three delays. Each is the one that most exceeds those before it.
Eigen::Array3Xf three_highest(const Eigen::ArrayXXf& peaks) {
  Eigen::Array3Xf heights = Eigen::Array3Xf::Zero(3, peaks.cols());
  for (auto next : heights.rowwise()) {
    Eigen::ArrayXf gains = Eigen::ArrayXf::Zero(peaks.rows());
    for (Eigen::Index t = 0; t < peaks.cols(); ++t)
      gains += (peaks.col(t) - heights.col(t).maxCoeff()).max(0.0f);
    int lag;
    gains.maxCoeff(&lag);
    next = peaks.row(lag);
  }
  return heights;
}

}  // namespace

void ThirdTalker::add(const Eigen::ArrayXXf& correlations) {
  const Eigen::ArrayXf scales = (correlations.square().colwise().mean() + 1e-12f).rsqrt();
  const Eigen::Array3Xf heights =
      three_highest((correlations.rowwise() * scales.transpose() - kChancePeak).max(0.0f));
  const Eigen::ArrayXf runners_up =
      heights.colwise().sum() - heights.colwise().maxCoeff() - heights.colwise().minCoeff();
  const Eigen::Array3Xf leads = (heights.rowwise() - runners_up.transpose()).max(0.0f);
  const Eigen::Index moments = leads.cols(),
                     spells = std::max<Eigen::Index>(1, moments / kSpellMoments);
  for (Eigen::Index spell = 0; spell < spells; ++spell) {
    const Eigen::Index first = spell * moments / spells, end = (spell + 1) * moments / spells;
    leads_ += leads.middleCols(first, end - first).rowwise().sum().minCoeff();
  }
  moments_ += moments;
}

bool ThirdTalker::is_heard() const { return leads_ > kLeastLead * (moments_ + kDoubtMoments); }

}  // namespace mbica::detail
