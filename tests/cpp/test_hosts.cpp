#include "scene/hosts.hpp"
#include "testing.hpp"

namespace detail = mbica::detail;

// A host who has yet to speak would be learnt from such a mistake, and take the other's voice.
TEST_CASE("bleed that swells by 10 dB in a room's resonance is not the host of its track") {
  const detail::SourceLevels energies{{1, 0.1}, {0.1, 1}};
  const Eigen::ArrayXXf powers{{1, 1, 1, 1}, {0.1f, 0.1f, 1, 4}};
  const Eigen::ArrayXXf swells =
      detail::over_usual_bleed({energies, powers, Eigen::Array2d(1e-4, 1e-4)});
  CHECK(swells.col(1).head(3).maxCoeff() < detail::kOverBleed);
  CHECK(swells(3, 1) > detail::kOverBleed);
}

TEST_CASE("a host's levels come from their own moments, though most were another's") {
  const Eigen::ArrayXXf powers{{1, 1, 1, 1, 1, 1, 1, 0.01f, 0.01f},
                               {0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 1, 1}};
  Eigen::ArrayXXf weights = Eigen::ArrayXXf::Zero(9, 2);
  weights.col(0).head(4).setOnes();
  weights.col(1).tail(5).setOnes();
  const detail::SourceLevels energies = detail::without_overlaps(powers, weights);
  CHECK(energies(0, 1) / energies(0, 0) == doctest::Approx(0.5));
  CHECK(energies(1, 0) / energies(1, 1) < 0.05);
}
