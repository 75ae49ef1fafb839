#include "methods/ownership.hpp"

#include <numeric>

#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

constexpr int kTilesPerJob = 16;
constexpr int kPairs = kMaxSources * kMaxSources;

// The weights below are logarithms of odds.
constexpr float kOctaveWeight = 4;  // for a perfect correlation
// That an output stays where alignment put it. A peak that stands out from the same output's other
// bins is most often another's note, so the odds fall with its height.
constexpr float kStayWeight = 3, kPeakWeight = 1;
// Steadiness is 0.79 for noise, and about 0.35 for speech. The steadier an output, the likelier it
// belongs to those that nobody owns.
constexpr float kEvenSteadiness = 0.5f, kSteadinessWeight = 16;
constexpr float kLeastClaim = 1e-30f;

// What each output of each bin looks like.
class Claims {
 public:
  Claims(PairwiseIca& ica, Workers& workers)
      : ica_(ica),
        kernels_(ica.bins().kernels),
        tiles_(ica.bins().tiling.tiles()),
        outputs_(ica.bins().shape.sources),
        channels_(ica.bins().shape.channels),
        used_(std::min(channels_, kSignatureChannels)),
        directions_(ica.bins().tiling, outputs_ * used_ * used_),
        log_levels_(ica.bins().tiling, outputs_) {
    workers.run(in_batches(tiles_, kTilesPerJob, [&](int tile, int worker) {
      Lanes* levels = log_levels_[tile];
      kernels_.unit_directions(ica.measure_images(tile, worker), channels_, outputs_,
                               directions_[tile], levels);
      for (int j = 0; j < outputs_; ++j) array_of(levels[j]) = array_of(levels[j]).log();
    }));
    ica.copy_edge_powers();
    directions_.copy_edges(directions_.stride());
    log_levels_.copy_edges(outputs_);
  }

  // claims: [claimant][output], adding up to one for each output.
  void weigh(int tile, const std::vector<int>& owned, Lanes* claims) const {
    const NeighbourRows& powers = ica_.powers();
    const int n = outputs_;
    Lanes correlations[kPairs], misfits[kPairs], volumes[kMaxSources], steadiness[kMaxSources];
    kernels_.claim_by_timing(powers[tile], powers.stride(), n, ica_.frames(), claims, steadiness);
    kernels_.claim_by_octave(powers[tile], powers[2 * tile % tiles_], powers.stride(),
                             2 * tile >= tiles_, n, ica_.frames(), correlations);
    kernels_.claim_by_direction(directions_[tile], directions_.stride(), channels_, n, misfits,
                                volumes);
    for (int i = 0; i < n; ++i)
      array_of(volumes[i]) = array_of(volumes[i]).max(kLeastClaim).log() / used_;
    for (int j = 0; j < n; ++j) {
      LaneArray total = LaneArray::Zero();
      for (int i = 0; i < n; ++i) {
        LaneArray odds = kOctaveWeight * array_of(correlations[i * n + j]) - array_of(volumes[i]);
        if (i == j) odds += kStayWeight - kPeakWeight * log_peak(tile, j);
        if (std::find(owned.begin(), owned.end(), i) == owned.end())
          odds += kSteadinessWeight * (array_of(steadiness[j]) - kEvenSteadiness);
        auto claim = array_of(claims[i * n + j]);
        claim *= odds.exp() / array_of(misfits[i * n + j]).max(0.5f);
        total += claim = claim.max(kLeastClaim);
      }
      for (int i = 0; i < n; ++i) array_of(claims[i * n + j]) /= total;
    }
  }

 private:
  // Over the geometric mean of the same output's levels around.
  LaneArray log_peak(int tile, int output) const {
    LaneArray around = LaneArray::Zero();
    for (int distance = 2; distance <= kNeighbours; ++distance) {
      around += array_of(log_levels_[tile - distance][output]) +
                array_of(log_levels_[tile + distance][output]);
    }
    return (array_of(log_levels_[tile][output]) - around / (2 * (kNeighbours - 1))).max(0.0f);
  }

  const PairwiseIca& ica_;
  const Kernels& kernels_;
  int tiles_, outputs_, channels_, used_;
  NeighbourRows directions_, log_levels_;
};

}  // namespace

SharedOutputs keep_whole(Matrices outputs, std::vector<int> owned) {
  if (owned.empty()) {
    owned.resize(outputs.sources);
    std::iota(owned.begin(), owned.end(), 0);
  }
  const int sources = static_cast<int>(owned.size());
  Eigen::ArrayXXf shares =
      Eigen::ArrayXXf::Zero(ceil_div(outputs.bins, kLanes) * kLanes, sources * outputs.sources);
  for (int n = 0; n < sources; ++n) shares.col(n * outputs.sources + owned[n]).setOnes();
  return {std::move(outputs), sources, std::move(shares)};
}

SharedOutputs share_out(PairwiseIca& ica, const std::vector<int>& owned, Workers& workers) {
  const Tiling& tiling = ica.bins().tiling;
  const int outputs = ica.bins().shape.sources;
  const Claims evidence(ica, workers);
  SharedOutputs model = keep_whole(std::move(ica.matrices()), owned);
  workers.run(in_batches(tiling.tiles(), kTilesPerJob, [&](int tile, int) {
    Lanes claims[kPairs];
    evidence.weigh(tile, owned, claims);
    const int lanes = tiling.real_lanes(tile);
    for (int i = 0; i < model.shares.cols(); ++i) {
      const Lanes& share = claims[owned[i / outputs] * outputs + i % outputs];
      for (int lane = 0; lane < lanes; ++lane)
        model.shares(tiling.bin(tile, lane), i) = share.lane[lane];
    }
  }));
  return model;
}

LinearFilters as_filters(std::shared_ptr<const SharedOutputs> model) {
  return [model](int source, int microphone, int channel, std::complex<float>* gains) {
    const Matrices& outputs = model->outputs;
    const auto bins = [&](auto* first) { return Eigen::ArrayXcf::Map(first, outputs.bins); };
    for (int j = 0; j < outputs.sources; ++j) {
      bins(gains) += bins(&outputs.mixing(0, microphone, j)) *
                     bins(&outputs.demixing(0, j, channel)) *
                     model->shares.col(source * outputs.sources + j).head(outputs.bins);
    }
  };
}

}  // namespace mbica::detail
