#pragma once

#include <algorithm>

#include "mbica/audio.hpp"

namespace mbica::detail {

template <class Sample>
void copy_channel(AudioView<const Sample> from, int channel, float* to) {
  const std::ptrdiff_t count = from.samples();
  if (count == 0) return;
  const Sample* first = &from(0, channel);
  const std::ptrdiff_t stride = count > 1 ? &from(1, channel) - first : 1;
  if (stride == 1) {
    std::copy_n(first, count, to);
    return;
  }
#pragma GCC unroll 4
  for (std::ptrdiff_t i = 0; i < count; ++i) to[i] = static_cast<float>(first[i * stride]);
}

}  // namespace mbica::detail
