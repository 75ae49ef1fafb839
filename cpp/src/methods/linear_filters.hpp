#pragma once

#include <complex>
#include <functional>

namespace mbica::detail {

// The best fixed filters that a spatial model knows. filters(source, microphone, channel, gains)
// adds to gains[bin] what takes that channel to its share of the source's image at that microphone.
using LinearFilters =
    std::function<void(int source, int microphone, int channel, std::complex<float>* gains)>;

}  // namespace mbica::detail
