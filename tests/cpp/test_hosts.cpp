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

TEST_CASE("one loud word of another does not make their track a lone host's") {
  const Eigen::ArrayXXf powers{{1, 1, 1, 1, 1}, {0.1f, 0.1f, 0.1f, 0.1f, 20}};
  const detail::SourceLevels energies = detail::without_overlaps(powers, Eigen::ArrayXf::Ones(5));
  CHECK(energies(0, 1) / energies(0, 0) < 0.25);
}

TEST_CASE("a spare track's word is found though the only other host was taken for two") {
  const detail::SourceLevels energies{{1, 0.11}, {1, 0.1}};
  const Eigen::ArrayXXf powers{{1, 1, 1, 1, 1}, {0.1f, 0.1f, 2, 2, 0.1f}};
  const auto hosts = detail::find_quiet_hosts({energies, powers, Eigen::Array2d(1e-4, 1e-4)},
                                              Eigen::ArrayXf::Ones(5));
  REQUIRE(hosts.size() == 1);
  CHECK(hosts[0].presence.segment(2, 2).sum() == 2);
  CHECK(hosts[0].presence.sum() == 2);
}

TEST_CASE("two talkers are one person in a well isolated track, but not at a near microphone") {
  const Eigen::MatrixXf people =
      detail::one_for_each_track(detail::SourceLevels{{1, 0.01}, {0.01, 1}, {0.012, 1}});
  CHECK(people == Eigen::MatrixXf{{1, 0}, {0, 1}, {0, 1}});
  CHECK(detail::one_for_each_track(detail::SourceLevels{{1, 0.3}, {0.3, 1}, {0.4, 1}}).cols() == 3);
}
