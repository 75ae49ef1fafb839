#include "stream/placement.hpp"

#include <cmath>

#include "stream/timing.hpp"

namespace mbica::detail {
namespace {

// A change is heard, so it takes a wider margin than offline, and holds until that has shrunk.
constexpr double kTakeOwnDb = 8, kKeepOwnDb = 5;
constexpr double kShareOfFirst = 0.5;  // the first microphone may be turned up far more
// Of the loudest source: a dead microphone is nobody's own.
constexpr double kLeastOfLoudest = 1e-3;

}  // namespace

Placement::Placement(int channels, int outputs, int fade_hops)
    : fade_hops_(fade_hops), weights_(channels, outputs) {
  reset();
}

void Placement::reset() {
  first_microphone_ = 0;
  own_ = {};
  weights_.setZero().row(0).setOnes();
}

void Placement::choose(const SourceLevels& energies) {
  const SourceLevels advantages = advantages_db(energies);
  int loudest;
  const double most = energies.rowwise().sum().maxCoeff(&loudest);
  for (int n = 0; n < energies.rows(); ++n) {
    const double first = energies(n, first_microphone_);
    int best, nearest;
    double lead_db = advantages.row(n).maxCoeff(&best) - advantages(n, first_microphone_);
    // Whoever speaks first has nobody to be compared with. The loudest's own levels must serve.
    if (n == loudest && first > 0) {
      const double louder_db = 10 * std::log10(energies.row(n).maxCoeff(&nearest) / first);
      if (louder_db > lead_db) lead_db = louder_db, best = nearest;
    }
    const bool audible =
        energies(n, best) > std::max(kShareOfFirst * first, kLeastOfLoudest * most);
    own_[n] = audible && lead_db > (best == own_[n] ? kKeepOwnDb : kTakeOwnDb) ? best : 0;
  }
}

void Placement::fade() {
  for (int n = 0; n < weights_.cols(); ++n) {
    for (int m = 0; m < weights_.rows(); ++m)
      weights_(m, n) = approach(weights_(m, n), m == microphone(n), fade_hops_);
    weights_.col(n) /= weights_.col(n).sum();
  }
}

}  // namespace mbica::detail
