// usage: separate_raw METHOD RATE CHANNELS SOURCES LINEAR < interleaved floats > images
// SOURCES of 0 counts them.
#include <cstdio>
#include <cstdlib>
#include <mbica/mbica.hpp>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  std::vector<float> mixture;
  for (float sample; std::fread(&sample, sizeof sample, 1, stdin) == 1;) mixture.push_back(sample);
  const int channels = std::atoi(argv[3]);
  mbica::Options options;
  options.method = static_cast<mbica::Method>(std::atoi(argv[1]));
  if (const int sources = std::atoi(argv[4])) options.n_sources = sources;
  options.linear = std::atoi(argv[5]);
  const auto input = mbica::Input::interleaved(mixture.data(), mixture.size() / channels, channels);
  const std::vector<float> images = mbica::separate(input, std::atoi(argv[2]), options).images;
  return std::fwrite(images.data(), sizeof(float), images.size(), stdout) != images.size();
}
