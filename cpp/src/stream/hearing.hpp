#pragma once

#include "stream/meters.hpp"
#include "stream/sample_ring.hpp"

namespace mbica::detail {

// A stream's latest input, which all its parts read.
struct Hearing {
  SampleRing raw;
  SampleRing centred;  // without its offset and its slowest rumble
  Meters meters;
};

}  // namespace mbica::detail
