#include "offline/survey.hpp"

namespace mbica::detail {
namespace {

constexpr int kRoles = static_cast<int>(Role::kIsolated) + 1;
// Chance, or a copy that starts late, may make a channel share sound in a batch or two.
constexpr int kBatchesPerSharing = 10;
constexpr double kQuietShare = 0.03;      // of the blocks, which show the noise
constexpr float kDigitalSilence = 1e-9f;  // against the channel's level
constexpr double kLastResort = 1e-6;      // a weight that counts only where there is nothing else

bool is_heard(Role role) { return role == Role::kMicrophone || role == Role::kIsolated; }

}  // namespace

Survey::Survey(int sample_rate, std::vector<Role> roles, const Options& options)
    : sample_rate_(sample_rate),
      block_samples_(block_samples(sample_rate)),
      automatic_(options.method == Method::kAuto),
      direction_channels_(direction_channels(with_role(roles, Role::kMicrophone))),
      places_(sample_rate, static_cast<int>(direction_channels_.size()), options.n_sources),
      votes_(Eigen::ArrayXXi::Zero(roles.size(), kRoles)) {
  so_far_.levels.setZero(roles.size());
  so_far_.roles = std::move(roles);
}

void Survey::add(const Recording& batch, Workers& workers) {
  so_far_.samples += batch.samples();
  so_far_.sounding_samples += batch.gate.sounding_samples();
  so_far_.nearly_mono &= batch.choice.nearly_mono;
  for (int c = 0; c < batch.channels(); ++c) {
    ++votes_(c, static_cast<int>(batch.choice.roles[c]));
    if (so_far_.levels[c] == 0 && is_heard(batch.choice.roles[c]))
      so_far_.levels[c] = batch.levels[c];
  }
  if (!automatic_) return;
  const Eigen::ArrayXXf powers = measure_blocks(batch, workers);
  powers_.insert(powers_.end(), powers.data(), powers.data() + powers.size());
  find_places(batch, powers, workers);
}

// (channels x blocks)
Eigen::ArrayXXf Survey::measure_blocks(const Recording& batch, Workers& workers) const {
  Eigen::ArrayXXf powers =
      Eigen::ArrayXXf::Zero(batch.channels(), batch.samples() / block_samples_);
  workers.run(in_batches(static_cast<int>(powers.cols()), 8, [&](std::int64_t block, int) {
    for (int c = 0; c < batch.channels(); ++c) {
      if (so_far_.levels[c] == 0) continue;
      const auto samples =
          Eigen::ArrayXf::Map(batch.rows[c] + block * block_samples_, block_samples_);
      powers(c, block) = (samples - samples.mean()).square().mean() *
                         static_cast<float>(std::pow(batch.levels[c] / so_far_.levels[c], 2));
    }
  }));
  return powers;
}

void Survey::find_places(const Recording& batch, const Eigen::ArrayXXf& powers, Workers& workers) {
  Eigen::ArrayXf gains(direction_channels_.size());
  for (int i = 0; i < gains.size(); ++i) {
    const int c = direction_channels_[i];
    gains[i] = is_heard(batch.choice.roles[c])
                   ? static_cast<float>(batch.levels[c] / so_far_.levels[c])
                   : 0;
  }
  std::vector<BlockDirections> blocks = measure_directions(
      batch.rows_of(direction_channels_), gains, batch.samples(), sample_rate_, workers);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    for (int i = 0; i < gains.size(); ++i) {
      if (gains[i] == 0 || is_dead(powers.col(b), direction_channels_[i]))
        blocks[b].live &= ~(1u << i);
    }
  }
  places_.add(std::move(blocks));
}

std::vector<Role> Survey::agree_on_roles() const {
  std::vector<Role> roles = so_far_.roles;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    const auto votes = [&](Role role) { return votes_(c, static_cast<int>(role)); };
    for (const Role role : {Role::kDead, Role::kNoise, Role::kDuplicate, Role::kIsolated}) {
      if (votes(role) > 0) roles[c] = role;
    }
    if (votes(Role::kMicrophone) * kBatchesPerSharing >
        votes(Role::kIsolated) + votes(Role::kNoise))
      roles[c] = Role::kMicrophone;
  }
  return roles;
}

// An isolated channel's talker needs no place. The others' levels are those of their solos.
void Survey::measure_talkers(const Eigen::ArrayXXf& powers, Findings& findings) const {
  const Guide all = places_.guide();
  if (all.places == 0) return;
  Eigen::ArrayXXd energies = Eigen::ArrayXXd::Zero(all.places, powers.rows());
  for (const Solo& solo : all.solos) {
    const std::int64_t first = solo.start / block_samples_,
                       count = solo.end / block_samples_ - first;
    // Blocks in which a microphone is out would count against it.
    const bool whole =
        std::none_of(findings.outages.begin(), findings.outages.end(), [&](const Outage& outage) {
          return outage.overlaps(solo.start, solo.end, block_samples_);
        });
    energies.row(solo.place) +=
        (whole ? 1 : kLastResort) *
        powers.middleCols(first, count).rowwise().sum().cast<double>().transpose();
  }
  Guide& guide = findings.guide;
  std::vector<int> places(all.places, kNobody), talkers(all.places, kNobody);
  int count = 0;
  for (int place = 0; place < all.places; ++place) {
    int loudest;
    energies.row(place).maxCoeff(&loudest);
    if (findings.roles[loudest] == Role::kIsolated) continue;
    int& talker = talkers[all.talkers[place]];
    if (talker == kNobody) talker = count++;
    places[place] = guide.places++;
    guide.talkers.push_back(talker);
  }
  for (const Solo& solo : all.solos) {
    if (places[solo.place] != kNobody)
      guide.solos.push_back({places[solo.place], solo.start, solo.end});
  }
  findings.solo_energies.setZero(count, powers.rows());
  findings.pause_powers.setZero(powers.rows());
  for (int place = 0; place < all.places; ++place) {
    if (places[place] != kNobody)
      findings.solo_energies.row(guide.talkers[places[place]]) += energies.row(place);
  }
  for (int c = 0; c < powers.rows(); ++c) {
    std::vector<float> heard;
    std::copy_if(powers.row(c).begin(), powers.row(c).end(), std::back_inserter(heard),
                 [](float power) { return power > kDigitalSilence; });
    if (heard.empty()) continue;
    const auto quiet = heard.begin() + static_cast<std::ptrdiff_t>(kQuietShare * heard.size());
    std::nth_element(heard.begin(), quiet, heard.end());
    findings.pause_powers[c] = *quiet;
  }
}

Findings Survey::conclude() const {
  Findings findings = so_far_;
  findings.roles = agree_on_roles();
  if (!automatic_) return findings;
  const auto channels = findings.levels.size();
  const Eigen::ArrayXXf powers =
      Eigen::ArrayXXf::Map(powers_.data(), channels, powers_.size() / channels);
  findings.outages = find_outages(powers, with_role(findings.roles, Role::kMicrophone));
  measure_talkers(powers, findings);
  return findings;
}

}  // namespace mbica::detail
