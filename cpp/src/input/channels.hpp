#pragma once

#include <Eigen/Core>
#include <vector>

#include "mbica/notes.hpp"

namespace mbica::detail {

// Which channels can take part in the estimate.
struct ChannelChoice {
  std::vector<int> usable;
  // (channels x channels): row c predicts channel c from the usable ones.
  Eigen::MatrixXd prediction;
  std::vector<Note> notes;  // why the others were left out
};

// For refusals.
std::string join_messages(const std::vector<Note>& notes);

// covariance: of the centred channels. envelopes: (blocks x channels), peak to peak.
ChannelChoice choose_channels(const Eigen::MatrixXd& covariance, const Eigen::MatrixXd& envelopes);

}  // namespace mbica::detail
