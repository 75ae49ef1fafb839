// From the methods' normalised outputs back to the caller's channels, levels and offsets.
#pragma once

#include "base/assignment.hpp"
#include "input/images.hpp"
#include "input/recording.hpp"
#include "mbica/spectra.hpp"

namespace mbica::detail {

Order loudest_first(const Recording& recording, const Images& images, Workers& workers);

// Writes restored[source][sample][channel].
void restore_images(const Recording& recording, const Images& images, const Order& order,
                    float* restored, Workers& workers);

// Writes demixing[bin][source][channel], scaled to the first usable channel.
void restore_demixing(const Recording& recording, const Matrices& matrices, const Order& order,
                      std::complex<float>* demixing);

}  // namespace mbica::detail
