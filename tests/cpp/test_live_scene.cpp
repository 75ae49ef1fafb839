#include "scene.hpp"
#include "scene/listening.hpp"
#include "scene/sightings.hpp"
#include "stream/memory.hpp"
#include "testing.hpp"

namespace detail = mbica::detail;

// The judge is fitted to the offline cues.
TEST_CASE("a stream's cues are those that a recording gives") {
  const Scene scene(2, 2, 4);
  const Eigen::ArrayXXf rows =
      50 * Eigen::ArrayXXf::Map(scene.mixture.data(), 2, scene.samples).transpose();
  detail::Workers workers({}, 0);
  const detail::Heard heard = detail::listen({&rows(0, 0), &rows(0, 1)}, Eigen::ArrayXf::Ones(2),
                                             scene.samples, Scene::kRate, workers);
  detail::Sightings offline(2);
  detail::Memory live(2);
  for (const detail::Sighting& moment : heard.moments) {
    offline.add(moment);
    offline.flush();
    live.add(moment, detail::kNobody);
  }
  REQUIRE(live.count() == offline.count());
  REQUIRE(live.count() > 10);
  detail::CueSheet sheet(detail::kMostRemembered);
  sheet.resize(live.count());
  sheet.describe(live.sightings(), live.neighbours());
  detail::Bearings bearings(detail::kMostRemembered, 2);
  bearings.load(live.sightings(), live.count());
  for (int job = 0; job < bearings.jobs(); ++job) bearings.run(job, sheet);

  detail::CueSheet cues = offline.cues();
  for (int k = 0; k < detail::kOwnCues; ++k)
    CHECK((sheet.own(k) - cues.own(k)).abs().maxCoeff() < 1e-3);
  for (int k = 0; k < detail::kMutualCues; ++k)
    CHECK((sheet.mutual(k) - cues.mutual(k)).abs().maxCoeff() < 1e-3);
}
