#pragma once

#include "offline/findings.hpp"
#include "scene/sightings.hpp"

namespace mbica::detail {

// Makes the findings' scene and solo energies, from the judge, the caller's knowledge and the
// hosts' own tracks. It also tells their mutes from the other outages.
void cast_talkers(Sightings& sightings, const Options& options, int sample_rate,
                  Findings& findings);

}  // namespace mbica::detail
