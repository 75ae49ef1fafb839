#include <iostream>
#include <mbica/mbica.hpp>

#include "../cpp/scene.hpp"

int main() {
  const Scene scene(2, 2, 3);
  const double sdr_db = scene.worst_sdr_db(mbica::separate(scene.input(), Scene::kRate).sources());
  const mbica::Stream stream(16000, 2);
  std::cout << "consumer: SDR " << sdr_db << " dB, latency " << stream.latency() << '\n';
  return sdr_db > 12 && stream.latency() == 2048 ? 0 : 1;
}
