#include "methods/ownership.hpp"

namespace mbica::detail {
namespace {

constexpr int kTilesPerJob = 16;
constexpr int kPairs = kMaxSources * kMaxSources;

// The weights are logarithms of odds.
constexpr float kOctaveWeight = 4;  // for a perfect correlation
// That an output stays where alignment put it. A peak that stands out from the same output's other
// bins is most often another's note, so the odds fall with its height.
constexpr float kStayWeight = 3;
// Steadiness is 0.79 for noise, and about 0.35 for speech. The steadier an output, the likelier it
// belongs with those that nobody owns.
constexpr float kEvenSteadiness = 0.5f, kSteadinessOdds = 16;
constexpr float kLeastMisfit = 0.5f;  // only rounding takes one under 1
constexpr float kLeastClaim = 1e-30f;

}  // namespace

Shares whole_shares(int bins, int outputs, const std::vector<int>& owned) {
  Shares shares = Shares::Zero(ceil_div(bins, kLanes) * kLanes, owned.size() * outputs);
  for (std::size_t n = 0; n < owned.size(); ++n) shares.col(n * outputs + owned[n]).setOnes();
  return shares;
}

Ownership::Ownership(PairwiseIca& ica, std::vector<int> owned)
    : ica_(ica),
      kernels_(ica.bins().kernels),
      tiling_(ica.bins().tiling),
      owned_(std::move(owned)),
      outputs_(ica.bins().shape.sources),
      channels_(ica.bins().shape.channels),
      used_channels_(std::min(channels_, kSignatureChannels)),
      directions_(tiling_, outputs_ * used_channels_ * used_channels_),
      log_levels_(tiling_, outputs_),
      shares_(whole_shares(ica.bins().shape.bins, outputs_, owned_)) {}

std::vector<Step> Ownership::steps() {
  return {in_batches(tiling_.tiles(), kTilesPerJob,
                     [this](int tile, int worker) { describe(tile, worker); }),
          {1,
           [this](int, int) {
             ica_.copy_edge_powers();
             for (NeighbourRows* rows : {&directions_, &log_levels_})
               rows->copy_edges(rows->stride());
           }},
          in_batches(tiling_.tiles(), kTilesPerJob, [this](int tile, int) { share_out(tile); })};
}

void Ownership::describe(int tile, int worker) {
  Lanes* levels = log_levels_[tile];
  kernels_.unit_directions(ica_.measure_images(tile, worker), channels_, outputs_,
                           directions_[tile], levels);
  for (int j = 0; j < outputs_; ++j) array_of(levels[j]) = array_of(levels[j]).log();
}

// Over the geometric mean of the same output's levels around.
LaneArray Ownership::log_peak(int tile, int output) const {
  LaneArray around = LaneArray::Zero();
  for (int distance = 2; distance <= kNeighbours; ++distance) {
    around += array_of(log_levels_[tile - distance][output]) +
              array_of(log_levels_[tile + distance][output]);
  }
  return (array_of(log_levels_[tile][output]) - around / (2 * (kNeighbours - 1))).max(0.0f);
}

// claims: [claimant][output], the product of the odds from every cue.
void Ownership::weigh(int tile, Lanes* claims) const {
  const NeighbourRows& powers = ica_.powers();
  const int n = outputs_, tiles = tiling_.tiles();
  Lanes correlations[kPairs], misfits[kPairs], determinants[kMaxSources], steadiness[kMaxSources];
  kernels_.claim_by_timing(powers[tile], powers.stride(), n, ica_.frames(), claims, steadiness);
  kernels_.claim_by_octave(powers[tile], powers[2 * tile % tiles], powers.stride(),
                           2 * tile >= tiles, n, ica_.frames(), correlations);
  kernels_.claim_by_direction(directions_[tile], directions_.stride(), channels_, n, misfits,
                              determinants);
  for (int i = 0; i < n; ++i) {
    const LaneArray log_spread = array_of(determinants[i]).max(kLeastClaim).log() / used_channels_;
    const bool spare = index_of(i, owned_) == kNobody;
    for (int j = 0; j < n; ++j) {
      LaneArray log_odds = kOctaveWeight * array_of(correlations[i * n + j]) - log_spread;
      if (i == j) log_odds += kStayWeight - log_peak(tile, j);
      if (spare) log_odds += kSteadinessOdds * (array_of(steadiness[j]) - kEvenSteadiness);
      auto claim = array_of(claims[i * n + j]);
      claim = claim * log_odds.exp() / array_of(misfits[i * n + j]).max(kLeastMisfit) + kLeastClaim;
    }
  }
}

void Ownership::share_out(int tile) {
  Lanes claims[kPairs];
  weigh(tile, claims);
  const int lanes = tiling_.real_lanes(tile);
  for (int j = 0; j < outputs_; ++j) {
    LaneArray total = LaneArray::Zero();
    for (int i = 0; i < outputs_; ++i) total += array_of(claims[i * outputs_ + j]);
    for (std::size_t n = 0; n < owned_.size(); ++n) {
      const LaneArray share = array_of(claims[owned_[n] * outputs_ + j]) / total;
      for (int lane = 0; lane < lanes; ++lane)
        shares_(tiling_.bin(tile, lane), n * outputs_ + j) = share[lane];
    }
  }
}

}  // namespace mbica::detail
