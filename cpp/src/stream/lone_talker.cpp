#include "stream/lone_talker.hpp"

#include <numeric>

namespace mbica::detail {
namespace {

constexpr float kLoneShare = 0.98f;  // of a bin's power: a second talker 14 dB down leaves less
constexpr int kLoneBinsInJob = 192;

using Powers = std::array<float, kMaxStreamSources>;

Powers powers_in(const Matrices& estimate, int bin) {
  Powers powers{};
  for (int n = 0; n < estimate.sources; ++n) {
    for (int m = 0; m < estimate.channels; ++m) powers[n] += std::norm(estimate.mixing(bin, m, n));
  }
  return powers;
}

int largest(const Powers& values) {
  return static_cast<int>(std::max_element(values.begin(), values.end()) - values.begin());
}

float sum(const Powers& values) { return std::accumulate(values.begin(), values.end(), 0.0f); }

}  // namespace

void LoneTalker::append_steps(Matrices& estimate, std::vector<Step>& steps) {
  steps.push_back({1, [this](int, int) { *this = {}; }});
  steps.push_back(in_batches(estimate.bins, kLoneBinsInJob,
                             [this, &estimate](int bin, int) { vote(estimate, bin); }));
  steps.push_back(in_batches(estimate.bins, kLoneBinsInJob,
                             [this, &estimate](int bin, int) { gather(estimate, bin); }));
}

void LoneTalker::vote(const Matrices& estimate, int bin) {
  const Powers powers = powers_in(estimate, bin);
  const int strongest = largest(powers);
  const float weight = std::sqrt(sum(powers));
  total_ += weight;
  if (powers[strongest] > kLoneShare * sum(powers)) votes_[strongest] += weight;
}

void LoneTalker::gather(Matrices& estimate, int bin) const {
  if (sum(votes_) <= total_ / 2) return;
  const int from = largest(powers_in(estimate, bin)), to = largest(votes_);
  for (int m = 0; m < estimate.channels; ++m) {
    for (auto* data : {&estimate.demixing_data, &estimate.mixing_data})
      std::swap((*data)[estimate.index(bin, from, m)], (*data)[estimate.index(bin, to, m)]);
  }
}

}  // namespace mbica::detail
