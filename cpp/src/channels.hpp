#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

namespace mbica::detail {

// Which channels can take part in the estimate.
struct ChannelChoice {
  std::vector<int> usable;
  // (channels x channels): row c predicts a left-out channel from the usable ones.
  Eigen::MatrixXd prediction;
  std::string faults;  // for messages: why the others were left out
};

// covariance: of the centred channels. envelopes: (blocks x channels), peak to peak.
ChannelChoice choose_channels(const Eigen::MatrixXd& covariance, const Eigen::MatrixXd& envelopes);

}  // namespace mbica::detail
