#include "align/band_alignment.hpp"

#include <cmath>
#include <utility>

namespace mbica::detail {
namespace {

constexpr int kBinsPerBand = 16;
constexpr int kBandsPerJob = 16;

// Evidence fades by a factor of e over these distances: at a border between bands, and around a
// bin. A talker's bands rise and fall together over a few hundred hertz, and much less beyond.
constexpr float kBorderHz = 150;
constexpr float kContextHz = 400;
constexpr float kSteadinessWeight = 5;  // against 1 for a bin's agreement with the next

// Joins neighbouring entries in pairs, then pairs of those, and so on. Each join reorders the upper
// half to match the lower, and leaves their sum in the lower half's first entry.
void merge_in_pairs(Profiles& sums, int first, int count, Order* orders) {
  const int n = sums.sources();
  std::fill_n(orders, count, kUnchanged);
  for (int width = 1; width < count; width *= 2) {
    for (int lower = 0; lower + width < count; lower += 2 * width) {
      const int upper = lower + width;
      Scores scores;
      sums.compare(first + lower, sums, first + upper, scores.data());
      const Order match = best_order(scores.data(), n);
      for (int i = 0; i < n; ++i) sums(first + lower, i) += sums(first + upper, match[i]);
      for (int entry = upper; entry < std::min(count, upper + width); ++entry) {
        orders[entry] = compose(orders[entry], match);
      }
    }
  }
}

}  // namespace

BandAlignment::BandAlignment(const Kernels& kernels, int bins, int sources, int frames,
                             float bin_width_hz, const AlignmentCues& cues, int workers)
    : cues_(cues),
      bins_(bins),
      sources_(sources),
      bands_(ceil_div(bins, kBinsPerBand)),
      context_decay_(std::exp(-kBinsPerBand * bin_width_hz / kContextHz)),
      merger_(bands_, std::exp(-kBinsPerBand * bin_width_hz / kBorderHz)),
      profiles_(kernels, bins, sources, frames + kLanes),
      band_sums_(kernels, bands_, sources, frames + kLanes),
      contexts_(kernels, bands_, sources, frames + kLanes),
      scratch_(kernels, workers * kBinsPerBand, sources, frames + kLanes),
      next_dots_(bins, sources * sources),
      octave_dots_(bins, sources * sources),
      scores_(bins, sources * sources),
      steadiness_(bins, sources),
      orders_(bins),
      came_from_(bins),
      exchanged_(bands_) {}

void BandAlignment::describe(const Tiling& tiling, int tile, const Lanes* ratios, int frames,
                             const Lanes* signatures) {
  const int signature_start = profiles_.capacity() - kLanes;
  profiles_.write_tile(tiling, tile, ratios, frames, 0, signature_start);
  profiles_.write_tile(tiling, tile, signatures, kLanes, signature_start, profiles_.capacity());
}

void BandAlignment::append_steps(std::vector<Step>& steps) {
  steps.push_back(in_batches(bands_, kBandsPerJob / 4, [this](int band, int worker) {
    for (int k = first_bin(band); k < first_bin(band + 1); ++k) link(k);
    merge_bins(band, worker);
  }));
  if (cues_.merge_bands) steps.push_back({1, [this](int, int) { merge_bands(); }});
  append_exchanges({}, steps);
}

void BandAlignment::rate(const Tiling& tiling, int tile, const Lanes* steadiness) {
  for (int lane = 0; lane < tiling.real_lanes(tile); ++lane) {
    for (int n = 0; n < sources_; ++n)
      steadiness_[tiling.bin(tile, lane)][n] = steadiness[n].lane[lane];
  }
}

void BandAlignment::append_reclaiming(int source, std::vector<Step>& steps) {
  steps.push_back(in_batches(bins_, kBandsPerJob * kBinsPerBand, [this](int bin, int) {
    orders_[bin] = kUnchanged;
    link(bin);
  }));
  append_exchanges(source, steps);
}

void BandAlignment::append_exchanges(std::optional<int> favoured, std::vector<Step>& steps) {
  for (int round = 0; round < cues_.exchange_rounds; ++round) {
    steps.push_back(in_batches(bands_, kBandsPerJob, [this, round](int band, int) {
      if (std::exchange(exchanged_[band], false) || round == 0) sum_band(band);
    }));
    steps.push_back({sources_, [this](int source, int) { smooth_bands(source); }});
    steps.push_back(in_batches(bands_, kBandsPerJob,
                               [this, favoured](int band, int) { score_band(band, favoured); }));
    for (int a = 0; a < sources_; ++a) {
      for (int b = a + 1; b < sources_; ++b) {
        steps.push_back({1, [this, a, b](int, int) { exchange(a, b); }});
      }
    }
  }
}

int BandAlignment::first_bin(int band) const { return std::min(bins_, band * kBinsPerBand); }

// Reordering a bin only reorders its dot products, so these are taken once.
void BandAlignment::link(int bin) {
  if (bin + 1 < bins_) profiles_.compare(bin, profiles_, bin + 1, next_dots_[bin]);
  // Harmonics share their timing, but not their phases: the signature is left out.
  profiles_.compare(bin / 2, profiles_, bin, octave_dots_[bin], kLanes);
}

void BandAlignment::merge_bins(int band, int worker) {
  const int first = first_bin(band), count = first_bin(band + 1) - first;
  const int slot = worker * kBinsPerBand;
  for (int i = 0; i < count; ++i) {
    for (int n = 0; n < sources_; ++n) scratch_(slot + i, n) = profiles_(first + i, n);
  }
  merge_in_pairs(scratch_, slot, count, &orders_[first]);
  for (int n = 0; n < sources_; ++n) band_sums_(band, n) = scratch_(slot, n);
}

void BandAlignment::merge_bands() {
  const std::vector<Order>& band_orders = merger_.merge(band_sums_, contexts_);
  for (int k = 0; k < bins_; ++k) orders_[k] = compose(orders_[k], band_orders[k / kBinsPerBand]);
}

void BandAlignment::sum_band(int band) {
  for (int n = 0; n < sources_; ++n) {
    auto sum = band_sums_(band, n);
    sum.setZero();
    for (int k = first_bin(band); k < first_bin(band + 1); ++k) sum += profiles_(k, orders_[k][n]);
  }
}

// A two-sided exponential mean, as one recursion upwards and one downwards. It is not normalised
// to unit length: where the bands around disagree, the context is short and counts for little.
void BandAlignment::smooth_bands(int source) {
  const float decay = context_decay_, scale = (1 - decay) / (1 + decay) / kBinsPerBand;
  constexpr float kNoDenormals = 1e-12f;  // where empty bands would let the sums fade away
  auto carried = scratch_(0, source);
  carried.setZero();
  for (int band = 0; band < bands_; ++band) {
    contexts_(band, source) = carried = decay * carried + band_sums_(band, source) + kNoDenormals;
  }
  carried.setZero();
  for (int band = bands_ - 1; band >= 0; --band) {
    contexts_(band, source) = scale * (contexts_(band, source) + carried);
    carried = decay * (carried + band_sums_(band, source)) + kNoDenormals;
  }
}

// The evidence from afar on which source each output belongs to: the context, and the octave
// above. Not the one below, or two wrong bands an octave apart would hold each other in place.
void BandAlignment::score_band(int band, std::optional<int> favoured) {
  for (int k = first_bin(band); k < first_bin(band + 1); ++k) {
    contexts_.compare(band, profiles_, k, scores_[k]);
    for (int j = 0; favoured && j < sources_; ++j)
      scores_[k][*favoured * sources_ + j] -= kSteadinessWeight * steadiness_[k][j];
    for (int octave = std::max(1, 2 * k); octave < std::min(bins_, 2 * k + 2); ++octave) {
      add_link(octave_dots_[octave], true, orders_[octave], cues_.octave_weight, sources_,
               scores_[k]);
    }
  }
}

// Each bin either keeps sources a and b or exchanges them. Exchanging loses the bin's own evidence,
// and each edge of an exchanged band loses the agreement across it. Viterbi finds the least loss.
// With keep(k) and trade(k) the least losses of paths that end so in bin k,
//   keep(k)  = min(keep(k - 1), trade(k - 1) + edge(k))
//   trade(k) = min(trade(k - 1), keep(k - 1) + edge(k)) + own(k)
// and only their difference needs carrying.
void BandAlignment::exchange(int a, int b) {
  float extra_loss = 0;  // of the best path that exchanges this bin, over the best that keeps it
  for (int k = 0; k < bins_; ++k) {
    const Order& own = orders_[k];
    if (k > 0) {
      const Order& below = orders_[k - 1];
      const float edge = agreement(next_dots_[k - 1], sources_, below[a], below[b], own[a], own[b]);
      came_from_[k] = {extra_loss + edge < 0, extra_loss < edge};
      extra_loss = std::min(extra_loss, edge) - std::min(0.0f, extra_loss + edge);
    }
    extra_loss += agreement(scores_[k], sources_, a, b, own[a], own[b]);
  }
  bool exchanged = extra_loss < 0;
  for (int k = bins_ - 1; k >= 0; --k) {
    if (exchanged) std::swap(orders_[k][a], orders_[k][b]);
    exchanged_[k / kBinsPerBand] |= exchanged;
    exchanged = came_from_[k][exchanged];
  }
}

}  // namespace mbica::detail
