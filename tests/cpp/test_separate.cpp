#include <future>

#include "methods/vector_ica.hpp"
#include "scene.hpp"
#include "testing.hpp"

using mbica::Input;
using mbica::Method;

namespace {

mbica::Options with(Method method, int sources, int threads = 1) {
  mbica::Options options;
  options.method = method;
  options.n_sources = sources;
  options.threads = threads;
  return options;
}

// Two sources that swell in all bins at once, mixed by [[1, 1], [0.3, -1.5]].
std::vector<std::complex<float>> mixed_spectra(int frames, int bins) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<std::complex<float>> spectra;
  for (int t = 0; t < frames; ++t) {
    const float loud_a = std::pow(normal(random), 2), loud_b = std::pow(normal(random), 2);
    for (int k = 0; k < bins; ++k) {
      const auto a = loud_a * std::complex{normal(random), normal(random)};
      const auto b = loud_b * std::complex{normal(random), normal(random)};
      spectra.insert(spectra.end(), {a + b, 0.3f * a - 1.5f * b});
    }
  }
  return spectra;
}

}  // namespace

TEST_CASE("every method separates and the images add up") {
  for (const auto& [sources, channels] : {std::pair(2, 2), {3, 3}, {2, 5}}) {
    const Scene scene(sources, channels, 4);
    for (const Method method : {Method::kAuto, Method::kSubmbica}) {
      const mbica::Result result =
          mbica::separate(scene.input(), Scene::kRate, with(method, sources));
      CHECK(scene.worst_sdr_db(result.sources()) > 12);
      for (std::size_t i = 0; i < scene.samples; ++i) {
        float sum = result.residual()(i, 1);
        for (int n = 0; n < sources; ++n) sum += result.image(n)(i, 1);
        CHECK(std::abs(sum - scene.input()(i, 1)) < 1e-5);
      }
    }
  }
}

TEST_CASE("neither threads nor concurrent calls change the result") {
  const Scene scene(2, 2, 8);
  for (const Method method : {Method::kAuto, Method::kFdica}) {
    const auto run = [&](int threads) {
      return mbica::separate(scene.input(), Scene::kRate, with(method, 2, threads)).images;
    };
    auto other = std::async(std::launch::async, run, 3);
    CHECK(run(1) == other.get());
  }
}

TEST_CASE("planar buffers give the same sources even in place") {
  const Scene scene(2, 2, 1);
  std::vector<float> left, right;
  for (std::size_t i = 0; i < scene.samples; ++i) {
    left.push_back(scene.input()(i, 0));
    right.push_back(scene.input()(i, 1));
  }
  float* rows[] = {left.data(), right.data()};
  mbica::separate(Input::planar(rows, scene.samples, 2), Scene::kRate,
                  mbica::Output::planar(rows, scene.samples, 2));
  const mbica::Result expected = mbica::separate(scene.input(), Scene::kRate);
  for (std::size_t i = 0; i < scene.samples; ++i) {
    CHECK(left[i] == expected.sources()(i, 0));
    CHECK(right[i] == expected.sources()(i, 1));
  }
}

TEST_CASE("dead and duplicated channels and clipping do little harm") {
  const Scene scene(2, 2, 4);
  std::vector<float> awkward;
  for (std::size_t i = 0; i < scene.samples; ++i) {
    const float first = scene.input()(i, 0), second = std::min(scene.input()(i, 1), 0.4f);
    awkward.insert(awkward.end(), {0, first, -2 * first, second + 1});
  }
  const mbica::Result result =
      mbica::separate(Input::interleaved(awkward.data(), scene.samples, 4), Scene::kRate);
  CHECK(result.settings.channels == std::vector{1, 3});
  CHECK(scene.worst_sdr_db(result.sources()) > 12);
}

TEST_CASE("bad input is refused with its cause") {
  Scene scene(2, 2, 1);
  const auto separating = [&](Input input, mbica::Options options = {}) {
    return [=] { mbica::separate(input, Scene::kRate, options); };
  };
  const float* data = scene.mixture.data();
  CHECK(refuses("1 channel", separating(Input::interleaved(data, 8000, 1))));
  CHECK(refuses("limit is 32", separating(Input::interleaved(data, 2, 8000))));
  CHECK(refuses("too short", separating(Input::interleaved(data, 50, 2))));
  CHECK(refuses("null", separating(Input::interleaved(nullptr, 8000, 2))));
  CHECK(refuses("mono", separating(Input::strided(data, 8000, 2, 2, 0))));
  CHECK(refuses("silent", separating(Input::strided(data, 8000, 2, 0, 1))));
  CHECK(refuses("n_sources", separating(scene.input(), with(Method::kMbica, 3))));
  scene.mixture[77] = NAN;
  CHECK(refuses("NaN", separating(scene.input())));
}

TEST_CASE("a call can be cancelled") {
  const Scene scene(2, 2, 8);
  mbica::Options options = with(Method::kAuto, 2, 2);
  options.cancelled = [polls = 0]() mutable { return ++polls > 20; };
  bool cancelled = false;
  try {
    mbica::separate(scene.input(), Scene::kRate, options);
  } catch (const mbica::Cancelled&) {
    cancelled = true;
  }
  CHECK(cancelled);
}

TEST_CASE("matrices from a hosts spectra match the true mixing") {
  const auto data = mixed_spectra(200, 65);
  for (const Method method : {Method::kAuto, Method::kMbica}) {
    const auto found = mbica::estimate_matrices(
        mbica::Spectra::interleaved(data.data(), 200, 65, 2), 8000, with(method, 2));
    const auto ratio = [&](int k, int n) { return found.mixing(k, 1, n) / found.mixing(k, 0, n); };
    const int a = ratio(0, 0).real() < 0;
    int right = 0;
    for (int k = 0; k < 65; ++k) {
      right += std::abs(ratio(k, a) - 0.3f) < 0.2 && std::abs(ratio(k, 1 - a) + 1.5f) < 0.2;
    }
    CHECK(right >= (method == Method::kAuto ? 65 : 60));  // FastICA can settle on a saddle point
  }
}

TEST_CASE("auxiva and ilrma null the other source") {
  using namespace mbica::detail;
  constexpr int kFrames = 200, kBins = 33;
  const auto data = mixed_spectra(kFrames, kBins);
  const auto spectra = mbica::Spectra::interleaved(data.data(), kFrames, kBins, 2);
  std::vector<std::complex<float>> start, w(4 * kBins), gains(2 * kBins);
  for (int k = 0; k < kBins; ++k) start.insert(start.end(), {1, 0, 0, 1});
  Auxiva auxiva(spectra, 2, start.data(), false, {});
  Ilrma ilrma(spectra, 2, start.data(), 2, {});
  for (VectorIca* method : std::initializer_list<VectorIca*>{&auxiva, &ilrma}) {
    for (int round = 0; round < 20; ++round) method->iterate();
    method->write(w.data(), gains.data());
    for (int k = 0; k < kBins; ++k) {
      CHECK(std::abs(gains[2 * k] * (w[4 * k] + 0.3f * w[4 * k + 1]) - 1.0f) < 0.2);
      CHECK(std::abs(gains[2 * k] * (w[4 * k] - 1.5f * w[4 * k + 1])) < 0.1);
    }
  }
}

TEST_CASE("reading in pieces gives what a whole array gives") {
  const Scene scene(2, 2, 6);
  const auto read = [&](std::size_t start, mbica::Output buffer) {
    const std::size_t count = std::min({buffer.samples(), scene.samples - start, std::size_t{999}});
    for (std::size_t i = 0; i < count; ++i) {
      for (int m = 0; m < 2; ++m) buffer(i, m) = scene.input()(start + i, m);
    }
    return count;
  };
  std::vector<float> sources[2];
  const auto summary =
      mbica::separate_in_pieces(read, 2, Scene::kRate, [&](const mbica::Sound& piece) {
        for (std::size_t i = 0; i < piece.samples; ++i) {
          for (int n = 0; n < 2; ++n) sources[n].push_back(piece.sources()(i, n));
        }
      });
  std::vector<float> ordered;
  for (const int n : summary.order)
    ordered.insert(ordered.end(), sources[n].begin(), sources[n].end());
  CHECK(ordered == mbica::separate(scene.input(), Scene::kRate).source_data);
}

TEST_CASE("more sources than microphones, without their echoes") {
  const Scene scene(3, 2, 4);
  mbica::Options options = with(Method::kAuto, 3, 2);
  options.dereverb = true;
  CHECK(scene.worst_sdr_db(mbica::separate(scene.input(), Scene::kRate, options).sources()) > 2);
}
