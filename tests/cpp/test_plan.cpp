#include "offline/plan.hpp"
#include "testing.hpp"

using namespace mbica::detail;

namespace {

// Ten seconds from two microphones in an office, with a bang at 5 s and a silent last second.
Analysis office() {
  Eigen::VectorXd ranges = Eigen::VectorXd::Ones(625);
  ranges[312] = 9;
  ranges.tail(62).setZero();
  const Scene two_at_once{2048, Eigen::ArrayXXf::Constant(79, 2, 0.5f), Eigen::ArrayXf::Ones(79)};
  return {16000, {0, 1}, Gate(ranges, 160000), 0.1, two_at_once};
}

}  // namespace

TEST_CASE("the default demixes under a long window, then filters under a short one") {
  const Plan plan = make_plan(office(), {});
  REQUIRE(plan.passes.size() == 2);
  const Pass &first = plan.passes[0], &second = plan.passes[1];
  CHECK(first.stage == StageKind::kDemixing);
  CHECK(first.length == 12288);
  CHECK(first.hop == 6144);
  for (const std::int64_t start : first.observed) {
    CHECK((start > 80000 || start + first.length < 80000));
    CHECK(start < 144200);
  }
  CHECK(second.stage == StageKind::kWiener);
  CHECK(second.length == 1024);
}

TEST_CASE("the paper's methods have one pass, at its settings") {
  mbica::Options options;
  options.method = mbica::Method::kSubmbica;
  const Plan plan = make_plan(office(), options);
  REQUIRE(plan.passes.size() == 1);
  CHECK(plan.passes[0].window == mbica::Window::kHamming);
  CHECK(plan.passes[0].length == 2048);
  CHECK(plan.passes[0].hop == 512);
}

TEST_CASE("who speaks decides the filter, and the length does not") {
  const auto last_stage = [](int seconds, int talkers, float crowding, float stillness) {
    Analysis analysis{
        16000, {0, 1, 2}, Gate(Eigen::VectorXd::Ones(seconds * 125 / 2), seconds * 16000), 0.1};
    analysis.scene = {2048, Eigen::ArrayXXf::Constant(8 * seconds, talkers, 1.0f / talkers),
                      Eigen::ArrayXf::Constant(8 * seconds, crowding), stillness};
    return make_plan(analysis, {}).passes.back().stage;
  };
  for (const int seconds : {4, 14, 16, 60}) {
    CHECK(last_stage(seconds, 2, 0, 1) == StageKind::kFullRank);
    CHECK(last_stage(seconds, 1, 0, 0) == StageKind::kFullRank);
    CHECK(last_stage(seconds, 4, 1, 1) == StageKind::kFullRank);
    CHECK(last_stage(seconds, 2, 1, 1) == StageKind::kWiener);
    CHECK(last_stage(seconds, 1, 0, 1) == StageKind::kWiener);
  }
}
