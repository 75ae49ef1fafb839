#include "input/frames.hpp"

namespace mbica::detail {

Starts sounding_frames(const Gate& gate, int length, int hop) {
  Starts starts;
  for (const std::int64_t start : all_frames(length, hop, gate.samples())) {
    if (gate.sounds(start, start + length)) starts.push_back(start);
  }
  return starts;
}

Starts calm_frames(const Gate& gate, int length, int hop) {
  const Starts all = sounding_frames(gate, length, hop);
  Starts calm;
  std::copy_if(all.begin(), all.end(), std::back_inserter(calm),
               [&](std::int64_t start) { return !gate.bangs(start, start + length); });
  return 3 * calm.size() >= 2 * all.size() ? calm : all;  // frequent bangs are a source, like drums
}

Starts every(const Starts& starts, std::size_t step) {
  Starts kept;
  for (std::size_t i = step / 2; i < starts.size(); i += step) kept.push_back(starts[i]);
  return kept;
}

Starts at_most(const Starts& starts, std::size_t count) {
  return every(starts, std::max<std::size_t>(1, ceil_div(starts.size(), count)));
}

}  // namespace mbica::detail
