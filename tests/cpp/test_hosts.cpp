#include "scene/hosts.hpp"
#include "testing.hpp"

namespace detail = mbica::detail;

// A host who has yet to speak would be learnt from such a mistake, and take the other's voice.
TEST_CASE("bleed that swells by 10 dB in a room's resonance is not the host of its track") {
  const detail::SourceLevels energies{{1, 0.1}, {0.1, 1}};
  const Eigen::ArrayXXf powers{{1, 1, 1, 1}, {0.1f, 0.1f, 1, 4}};
  const Eigen::ArrayXXf heard =
      detail::heard_in_own_tracks({energies, powers, Eigen::Array2d(1e-4, 1e-4)});
  CHECK(heard.col(1).head(3).sum() == 0);
  CHECK(heard(3, 1) == 1);
}
