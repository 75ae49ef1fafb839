#include "talkers/roster.hpp"

#include "base/assignment.hpp"

namespace mbica::detail {
namespace {

constexpr float kVoiceWeight = 1;  // per unit of distance, against a cosine between places
constexpr float kLeastLikeness = 1e-9f;

}  // namespace

Roster::Member Roster::describe(const Images& images, int source, const std::vector<int>& usable,
                                const Eigen::ArrayXd& gains, Workers& workers) const {
  Signals signals;
  Eigen::ArrayXf scales(channels_.size());
  std::uint32_t live = 0;
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const auto at = std::find(usable.begin(), usable.end(), channels_[i]);
    signals.push_back(
        images.row(source, at == usable.end() ? 0 : static_cast<int>(at - usable.begin())));
    scales[i] = at == usable.end() ? 0 : static_cast<float>(gains[channels_[i]]);
    live |= (at != usable.end()) << i;
  }
  Member member;
  for (BlockDirections& block :
       measure_directions(signals, scales, images.rows.length(), sample_rate_, workers)) {
    member.voice.add(block);
    member.place.sums.resize(block.sums.size());
    for (std::size_t i = 0; i < block.sums.size(); ++i)
      array_of(member.place.sums[i]) += array_of(block.sums[i]);
  }
  member.place.live = live;
  return member;
}

std::vector<int> Roster::match(const Images& images, const std::vector<int>& usable,
                               const Eigen::ArrayXd& gains, Workers& workers) {
  const int known = static_cast<int>(members_.size()), count = std::max(known, images.sources);
  std::vector<Member> heard;
  for (int n = 0; n < images.sources; ++n)
    heard.push_back(describe(images, n, usable, gains, workers));

  Scores scores{};
  if (known > 0) {
    std::vector<const BlockDirections*> places;
    for (const auto* members : {&members_, &heard}) {
      for (const Member& member : *members) places.push_back(&member.place);
    }
    const Eigen::MatrixXf products =
        compare_directions(places, static_cast<int>(channels_.size())).products;
    const Eigen::ArrayXf sizes = (products.diagonal().array() + kLeastLikeness).sqrt();
    for (int n = 0; n < images.sources; ++n) {
      for (int talker = 0; talker < known; ++talker) {
        scores[n * count + talker] =
            products(known + n, talker) / (sizes[known + n] * sizes[talker]) -
            kVoiceWeight * heard[n].voice.distance(members_[talker].voice);
      }
    }
  }
  const Order order = known > 0 ? best_order(scores.data(), count) : kUnchanged;
  members_.resize(count);
  for (int n = 0; n < images.sources; ++n) {
    members_[order[n]].place = std::move(heard[n].place);
    members_[order[n]].voice.add(heard[n].voice);
  }
  return {order.begin(), order.begin() + images.sources};
}

}  // namespace mbica::detail
