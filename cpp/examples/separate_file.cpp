// usage: separate_file INPUT PREFIX
// Writes PREFIX1.wav, PREFIX2.wav, ...: each source as every microphone heard it.
#include <iostream>
#include <mbica/mbica.hpp>
#include <sndfile.hh>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: separate_file INPUT PREFIX");
  SndfileHandle input(argv[1]);
  if (input.error()) throw std::runtime_error(input.strError());
  std::vector<float> mixture(input.frames() * input.channels());
  const sf_count_t samples = input.readf(mixture.data(), input.frames());

  const mbica::Result result = mbica::separate(
      mbica::Input::interleaved(mixture.data(), samples, input.channels()), input.samplerate());

  for (int n = 0; n < result.settings.n_sources; ++n) {
    const std::string name = argv[2] + std::to_string(n + 1) + ".wav";
    SndfileHandle output(name, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_FLOAT, input.channels(),
                         input.samplerate());
    if (output.writef(&result.image(n)(0, 0), samples) != samples) {
      throw std::runtime_error("cannot write " + name);
    }
    std::cout << "wrote " << name << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
