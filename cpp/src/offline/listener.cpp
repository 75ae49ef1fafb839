#include "offline/listener.hpp"

#include "base/assignment.hpp"
#include "scene/follower.hpp"
#include "scene/listening.hpp"

namespace mbica::detail {

std::vector<Outage> outages_in(const Eigen::ArrayXXf& powers, const Eigen::ArrayXd& levels,
                               const std::vector<int>& channels) {
  Eigen::ArrayXXf blocks(powers.rows(), powers.cols() / kBlockMoments);
  for (int b = 0; b < blocks.cols(); ++b)
    blocks.col(b) = powers.middleCols<kBlockMoments>(b * kBlockMoments).rowwise().mean();
  return find_outages(blocks, levels, channels);
}

Listener::Listener(int sample_rate, std::vector<int> channels, std::vector<Sighting> known)
    : sample_rate_(sample_rate),
      channels_(std::move(channels)),
      sightings_(static_cast<int>(channels_.size()), std::move(known)) {}

void Listener::add(const Recording& batch, const Eigen::ArrayXd& levels,
                   const Eigen::ArrayXXf& powers, Workers& workers) {
  const int count = static_cast<int>(channels_.size());
  std::int64_t moment = sightings_.moments();
  Eigen::ArrayXf gains = Eigen::ArrayXf::Zero(count);
  std::vector<int> heard;
  std::uint32_t unheard = 0, newly_heard = 0;
  for (int i = 0; i < count; ++i) {
    const int c = channels_[i];
    const Role role = batch.choice.roles[c];
    if (levels[c] == 0 || role == Role::kMix) {
      unheard |= 1u << i;
      continue;
    }
    heard.push_back(c);
    gains[i] = static_cast<float>(batch.levels[c] / levels[c]);
    if (powers.row(c).head(moment).isZero(0)) newly_heard |= 1u << i;
  }
  const std::vector<Outage> outages = outages_in(powers, levels, heard);
  const auto live_at = [&](std::int64_t at) {
    std::uint32_t live = ~unheard;
    for (const Outage& outage : outages) {
      if (outage.overlaps(at, at + 1, kBlockMoments))
        live &= ~(1u << index_of(outage.channel, channels_));
    }
    return live;
  };
  sightings_.count_as_live(newly_heard & live_at(0));
  for (Sighting& one :
       listen(batch.rows_of(channels_), gains, batch.samples(), sample_rate_, workers).moments) {
    one.live = live_at(moment++);
    follow(sightings_, std::move(one));
  }
}

}  // namespace mbica::detail
