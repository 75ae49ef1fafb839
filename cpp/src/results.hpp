// From the methods' normalised outputs back to the caller's channels, levels and offsets.
#pragma once

#include "assignment.hpp"
#include "mbica/spectra.hpp"
#include "recording.hpp"

namespace mbica::detail {

// estimates: [source][usable channel][sample]. If one source fewer than `sources` is given, the
// last is the rest of the mixture. Writes images[source][sample][channel], loudest first, and
// returns that order.
Order write_images(const Recording& recording, const float* estimates, int given, int sources,
                   float* images, Workers& workers);

// Writes demixing[bin][source][channel], scaled to the first usable channel.
void write_demixing(const Recording& recording, const Matrices& matrices, const Order& order,
                    std::complex<float>* demixing);

}  // namespace mbica::detail
