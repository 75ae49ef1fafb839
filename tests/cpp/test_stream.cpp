#include "scene.hpp"
#include "testing.hpp"

using mbica::Input;
using mbica::Output;

namespace {

// Fills `out`, interleaved, with the sources and then the flushed tail.
void play(mbica::Stream& stream, const Scene& scene, std::size_t block, std::vector<float>& out) {
  const int n = stream.n_sources();
  for (std::size_t at = 0; at < scene.samples; at += block) {
    const std::size_t count = std::min(block, scene.samples - at);
    stream.process(Input::interleaved(&scene.mixture[at * scene.channels], count, scene.channels),
                   Output::interleaved(&out[at * n], count, n));
  }
  stream.flush(Output::interleaved(&out[scene.samples * n], stream.latency(), n));
}

}  // namespace

TEST_CASE("a stream separates without allocating") {
  for (const auto& [sources, channels, latency_s] :
       {std::tuple(2, 2, 0.128), {4, 4, 0.128}, {2, 3, 0.004}, {2, 8, 0.02}}) {
    const Scene scene(sources, channels, 7);
    mbica::Stream stream(Scene::kRate, channels, sources, latency_s);
    const std::size_t length = scene.samples + stream.latency();
    std::vector<float> out(length * sources);
    const std::size_t when_built = allocations();
    play(stream, scene, 80, out);
    stream.reset();
    const std::size_t at_last = allocations();
    CHECK(at_last == when_built);
    CHECK(scene.worst_sdr_db(Input::interleaved(out.data(), length, sources), 5 * Scene::kRate,
                             stream.latency()) > (sources > 2 ? 8 : 15));
  }
}

TEST_CASE("a stream with room past its channels does not allocate either") {
  const Scene scene(3, 2, 12);
  mbica::Stream stream(Scene::kRate, 2, 8);
  std::vector<float> out((scene.samples + stream.latency()) * 8);
  const std::size_t when_built = allocations();
  play(stream, scene, 80, out);
  const float delay_s = stream.delay_s(0, 1);
  const std::size_t at_last = allocations();
  CHECK(at_last == when_built);
  CHECK(std::abs(delay_s) < 0.001);
  CHECK(std::isnan(stream.delay_s(7, 1)));
  CHECK(std::isnan(stream.delay_s(8, 1)));
}

TEST_CASE("a held stream keeps its filters, and learns no others") {
  const Scene scene(2, 2, 7);
  mbica::Stream stream(Scene::kRate, 2);
  const std::size_t length = scene.samples + stream.latency();
  std::vector<float> out(2 * length);
  const auto play_and_score = [&](bool hold, std::size_t start) {
    stream.set_hold(hold);
    play(stream, scene, 80, out);
    return scene.worst_sdr_db(Input::interleaved(out.data(), length, 2), start, stream.latency());
  };
  CHECK(play_and_score(true, 5 * Scene::kRate) < 4);
  CHECK(play_and_score(false, 5 * Scene::kRate) > 15);
  CHECK(play_and_score(true, 0) > 15);
}

TEST_CASE("block length does not change a stream") {
  const Scene scene(2, 2, 4);
  mbica::Stream stream(Scene::kRate, 2);
  std::vector<float> expected(2 * (scene.samples + stream.latency())), out = expected;
  play(stream, scene, scene.samples, expected);
  for (const std::size_t block : {1, 64, 65, 8193}) {
    stream.reset();
    play(stream, scene, block, out);
    CHECK(out == expected);
  }
}

TEST_CASE("a stream refuses wrong shapes") {
  CHECK(refuses("channels", [] { mbica::Stream(16000, 1); }));
  CHECK(refuses("n_sources", [] { mbica::Stream(16000, 2, 9); }));
  mbica::Stream stream(16000, 2);
  float data[30] = {1};
  CHECK(!stream.process(Input::interleaved(data, 10, 3), Output::interleaved(data, 10, 2)));
  CHECK(!stream.process(Input::interleaved(data, 10, 2), Output::interleaved(data, 9, 2)));
  CHECK(!stream.flush(Output::interleaved(data, 10, 2)));
  CHECK(data[0] == 1);
}
