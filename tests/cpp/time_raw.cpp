// usage: time_raw RATE CHANNELS SOURCES TURNS < interleaved floats
// Prints the best times in ms, on one thread: C++, C, and a C stream with room for any SOURCES.
#include <mbica/mbica.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mbica/mbica.hpp>
#include <vector>

namespace {

template <class Job>
void print_best_ms(int turns, Job job) {
  std::chrono::duration<double, std::milli> best(1e9);
  for (int turn = 0; turn < turns; ++turn) {
    const auto began = std::chrono::steady_clock::now();
    if (!job()) std::exit(1);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - began);
  }
  std::printf("%f\n", best.count());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const int rate = std::atoi(argv[1]), channels = std::atoi(argv[2]), room = std::atoi(argv[3]),
            turns = std::atoi(argv[4]);
  std::vector<float> mixture;
  for (float sample; std::fread(&sample, sizeof sample, 1, stdin) == 1;) mixture.push_back(sample);
  const std::size_t samples = mixture.size() / channels, block = rate / 100;
  std::vector<float> sources(mbica::kMaxSources * samples);

  print_best_ms(turns, [&] {
    mbica::Options options;
    options.threads = 1;
    const auto input = mbica::Input::interleaved(mixture.data(), samples, channels);
    return !mbica::separate(input, rate, options).images.empty();
  });
  print_best_ms(turns, [&] {
    MbicaOptions options{};
    options.threads = 1;
    return mbica_separate(mixture.data(), samples, channels, rate, &options, sources.data(),
                          mbica::kMaxSources) > 0;
  });
  if (room == 0) return 0;
  print_best_ms(1, [&] {
    MbicaStream* stream = mbica_stream_create(rate, channels, room, 0.128, nullptr);
    int status = MBICA_OK;
    for (std::size_t at = 0; at + block <= samples && status == MBICA_OK; at += block)
      status = mbica_stream_process(stream, &mixture[at * channels], sources.data(), block);
    mbica_stream_destroy(stream);
    return status == MBICA_OK;
  });
}
