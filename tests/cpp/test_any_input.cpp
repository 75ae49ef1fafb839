// Whatever the public interface is given, it separates or refuses. The sanitizers watch.
#include <cmath>
#include <mbica/mbica.hpp>
#include <random>

#include "testing.hpp"

namespace {

struct Request {
  int channels, sample_rate;
  std::size_t samples;
  std::vector<float> mixture;
  mbica::Options options;
};

// Buzzes with the rhythm of syllables, each from a place of its own.
void add_talkers(Request& request, int talkers, bool in_turns, std::mt19937& random) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  const std::size_t syllable = request.sample_rate / 6;
  for (int n = 0; n < talkers; ++n) {
    std::vector<float> voice(request.samples);
    float loudness = 0, phase = 0;
    for (std::size_t i = 0; i < voice.size(); ++i) {
      const bool speaks = !in_turns || static_cast<int>(i / (8 * syllable) % talkers) == n;
      if (i % syllable == 0) loudness = speaks * 0.1f * std::pow(uniform(random), 2.0f);
      phase = std::fmod(phase + (100 + 23 * n + 300 * loudness) / request.sample_rate, 1.0f);
      voice[i] = loudness * (phase - 0.5f + 0.05f * uniform(random));
    }
    for (int c = 0; c < request.channels; ++c) {
      const float gain = 1 + 0.7f * uniform(random);
      for (std::size_t delay = random() % 9, i = delay; i < voice.size(); ++i)
        request.mixture[i * request.channels + c] += gain * voice[i - delay];
    }
  }
  for (float& sample : request.mixture) sample += 3e-4f * uniform(random);
}

Request draw_request(unsigned seed) {
  std::mt19937 random(seed);
  const auto any_of = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  constexpr int kChannels[] = {2, 9, 3, 32, 2, 8, 4, 17};
  constexpr double kMostValues = 7e5;  // which keeps it quick
  Request request{kChannels[seed % 8], 0, 0, {}, {}};
  request.sample_rate = request.channels > 4 ? 4000 : any_of({4000, 8000, 11025, 16000, 44100});
  const double seconds = any_of({5, 60, 300, 1600, 1600, 8000}) / 100.0;
  request.samples = static_cast<std::size_t>(
      std::min(seconds * request.sample_rate, kMostValues / request.channels));
  request.mixture.resize(request.samples * request.channels);
  add_talkers(request, any_of({1, 2, 3, 5}), random() % 3 > 0, random);
  if (random() % 5 == 0) {
    for (std::size_t i = request.samples / 2; i < request.samples; ++i)
      request.mixture[i * request.channels + 1] = 0;
  }
  mbica::Options& options = request.options;
  if (random() % 3 == 0) options.n_sources = any_of({1, 2, 3, 8});
  if (random() % 6 == 0) options.window_length = any_of({16, 250, 2048});
  if (random() % 8 == 0) options.channels = {0, request.channels - 1};
  options.linear = random() % 8 == 0;
  options.dereverb = random() % 8 == 0 && request.samples < 20000;
  options.denoise = random() % 4 > 0;
  options.threads = any_of({1, 2});
  return request;
}

}  // namespace

TEST_CASE("any recording gives finite parts that add up and no more sources than were asked for") {
  int separated = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const Request request = draw_request(seed);
    mbica::Result result;
    try {
      result = mbica::separate(
          mbica::Input::interleaved(request.mixture.data(), request.samples, request.channels),
          request.sample_rate, request.options);
    } catch (const mbica::Refusal& refusal) {
      CHECK((refusal.kind() == mbica::Refusal::Kind::kTooShort ||
             refusal.kind() == mbica::Refusal::Kind::kTooFewChannels));
      continue;
    }
    ++separated;
    const int sources = result.sources().channels();
    CHECK(sources ==
          request.options.n_sources.value_or(std::clamp(sources, 1, mbica::kMaxSources)));
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < request.mixture.size(); ++i) {
      float sum = result.residual_data[i];
      for (int n = 0; n < sources; ++n) sum += result.images[n * request.mixture.size() + i];
      wrong += !(std::abs(sum - request.mixture[i]) < 1e-4f);
    }
    CHECK(wrong == 0);
  }
  CHECK(separated >= 15);
}
