#pragma once

#include "base/buffer.hpp"

namespace mbica::detail {

// What a pass makes of a recording's usable channels: each source's image, and a residual.
struct Images {
  int sources = 0;
  int channels = 0;
  bool has_residual = false;
  Rows<float> rows;  // [source, then any residual][channel]

  int parts() const { return sources + has_residual; }
  const float* row(int part, int channel) const { return rows[part * channels + channel]; }
};

}  // namespace mbica::detail
