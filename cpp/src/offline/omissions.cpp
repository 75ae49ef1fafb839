#include "offline/omissions.hpp"

#include <iomanip>
#include <sstream>

#include "scene/microphones.hpp"

namespace mbica::detail {
namespace {

constexpr float kLostShare = 0.03f;
constexpr float kSureVoicing = 0.8f;
constexpr int kLeastOmittedMoments = 4, kBridgedMoments = 16;  // half a second, and two
constexpr std::size_t kMostListed = 5;

struct Omission {
  std::int64_t first, last;
  int moments;
};

}  // namespace

std::vector<Note> find_omissions(const Findings& findings, const std::vector<float>& kept,
                                 int sample_rate) {
  const std::vector<int> microphones = with_role(findings.roles, Role::kMicrophone);
  if (microphones.empty()) return {};
  std::vector<Omission> found;
  for (std::int64_t t = 0; t < findings.voicing.size(); ++t) {
    const bool lost = std::any_of(microphones.begin(), microphones.end(), [&](int c) {
      const float power = findings.powers(c, t);
      return power > kClearPower * findings.pause_powers[c] && kept[t] < kLostShare * power;
    });
    // An outage has a note of its own.
    const bool out =
        std::any_of(findings.outages.begin(), findings.outages.end(),
                    [&](const Outage& outage) { return outage.overlaps(t, t + 1, kBlockMoments); });
    if (!lost || out || findings.voicing[t] < kSureVoicing) continue;
    if (found.empty() || t > found.back().last + kBridgedMoments) found.push_back({t, t, 0});
    found.back().last = t;
    ++found.back().moments;
  }
  found.erase(
      std::remove_if(found.begin(), found.end(),
                     [](const Omission& one) { return one.moments < kLeastOmittedMoments; }),
      found.end());
  if (found.empty()) return {};

  const double moment_s = static_cast<double>(moment_samples(sample_rate)) / sample_rate;
  std::ostringstream message;
  message << std::fixed << std::setprecision(1) << "the sources lack what sounds like a voice";
  for (std::size_t i = 0; i < std::min(found.size(), kMostListed); ++i)
    message << (i ? ", " : " from ") << found[i].first * moment_s << " to "
            << (found[i].last + 1) * moment_s << " s";
  if (found.size() > kMostListed) message << " and " << found.size() - kMostListed << " times more";
  message << "; ask for more sources";
  return {{Note::Kind::kLeftOut, message.str(), {}, found.front().first * moment_s}};
}

}  // namespace mbica::detail
