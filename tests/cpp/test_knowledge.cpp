// Known turns, remembered talkers, shadows, delays and tracks, through the public interface.
#include "scene.hpp"
#include "testing.hpp"

namespace {

constexpr std::size_t kTurnSamples = 3 * Scene::kRate / 2;

// Two hosts in turns. Each is heard a fifth as loud, and four samples late, by the other's track.
struct Podcast {
  Scene voices{2, 2, 12};
  std::vector<float> tracks = std::vector<float>(2 * voices.samples);
  std::vector<mbica::Turn> turns;

  Podcast() {
    std::mt19937 random(3);
    std::normal_distribution<float> hiss(0, 1e-4f);
    for (std::size_t i = 0; i < voices.samples; ++i) {
      const int host = i / kTurnSamples % 2;
      voices.truth[1 - host][i] = 0;
      if (i % kTurnSamples == 0)
        turns.push_back({host, 1.0 * i / Scene::kRate, 1.0 * (i + kTurnSamples) / Scene::kRate});
      for (const int c : {0, 1})
        tracks[2 * i + c] =
            voices.truth[c][i] + (i < 4 ? 0 : 0.2f * voices.truth[1 - c][i - 4]) + hiss(random);
    }
  }

  mbica::Input input() const { return mbica::Input::interleaved(tracks.data(), voices.samples, 2); }

  double sdr_db(int host, mbica::Input found, int channel) const {
    double energy = 0, error = 0;
    for (std::size_t i = 0; i < voices.samples; ++i) {
      energy += std::pow(voices.truth[host][i], 2);
      error += std::pow(found(i, channel) - voices.truth[host][i], 2);
    }
    return 10 * std::log10(energy / error);
  }
};

}  // namespace

TEST_CASE("known turns number the sources, and remembered talkers keep those numbers") {
  const Podcast podcast;
  mbica::Options told, reminded;
  for (const mbica::Turn& turn : podcast.turns)
    told.turns.push_back({1 - turn.source, turn.start_s, turn.end_s});
  const mbica::Result first = mbica::separate(podcast.input(), Scene::kRate, told);
  reminded.talkers = first.talkers;
  reminded.shadows = {podcast.input()};
  const mbica::Result second = mbica::separate(podcast.input(), Scene::kRate, reminded);
  REQUIRE(second.sources().channels() == 2);
  for (const int host : {0, 1}) {
    CHECK(podcast.sdr_db(host, first.sources(), 1 - host) > 20);
    CHECK(podcast.sdr_db(host, second.sources(), 1 - host) > 20);
    CHECK(podcast.sdr_db(host, second.shadow(0), 1 - host) ==
          doctest::Approx(podcast.sdr_db(host, second.sources(), 1 - host)).epsilon(1e-3));
    CHECK(first.delays_s(1 - host)[1] * Scene::kRate ==
          doctest::Approx(host == 0 ? 4 : -4).epsilon(0.02));
  }
  reminded.talkers->sightings.pop_back();
  CHECK(refuses("damaged", [&] { mbica::separate(podcast.input(), Scene::kRate, reminded); }));
}

TEST_CASE("debleed takes each host out of the other's track") {
  const Podcast podcast;
  std::vector<float> cleaned(podcast.tracks.size());
  const std::size_t samples = podcast.voices.samples;
  CHECK(mbica::debleed(podcast.input(), Scene::kRate,
                       mbica::Output::planar(cleaned.data(), samples, 2))
            .empty());
  for (const int host : {0, 1})
    CHECK(podcast.sdr_db(host, mbica::Input::planar(cleaned.data(), samples, 2), host) > 25);
}

TEST_CASE("a plane wave's delays give its azimuth") {
  const std::vector<std::array<double, 3>> positions_m = {{0, 0, 0}, {0.1, 0, 0}, {0, 0.1, 0}};
  CHECK(mbica::azimuth({0, 0.06 / 343, -0.08 / 343}, positions_m) ==
        doctest::Approx(126.87).epsilon(1e-3));
}
