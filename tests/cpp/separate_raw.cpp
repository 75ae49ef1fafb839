// usage: separate_raw METHOD RATE CHANNELS SOURCES LINEAR < interleaved floats > images
// SOURCES of 0 counts them. With TURNS after LINEAR, it prints its best time in ms instead.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mbica/mbica.hpp>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 6 && argc != 7) return 2;
  std::vector<float> mixture;
  for (float sample; std::fread(&sample, sizeof sample, 1, stdin) == 1;) mixture.push_back(sample);
  const int channels = std::atoi(argv[3]);
  mbica::Options options;
  options.method = static_cast<mbica::Method>(std::atoi(argv[1]));
  if (const int sources = std::atoi(argv[4])) options.n_sources = sources;
  options.linear = std::atoi(argv[5]);
  const auto input = mbica::Input::interleaved(mixture.data(), mixture.size() / channels, channels);
  if (argc == 7) {
    options.threads = 1;
    std::chrono::duration<double, std::milli> best(1e9);
    for (int turn = 0; turn < std::atoi(argv[6]); ++turn) {
      const auto began = std::chrono::steady_clock::now();
      mbica::separate(input, std::atoi(argv[2]), options);
      best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - began);
    }
    return std::printf("%f\n", best.count()) < 0;
  }
  const std::vector<float> images = mbica::separate(input, std::atoi(argv[2]), options).images;
  return std::fwrite(images.data(), sizeof(float), images.size(), stdout) != images.size();
}
