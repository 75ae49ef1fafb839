#include "scene/network.hpp"

#include "base/buffer.hpp"

namespace mbica::detail {
namespace {

// For each layer: its numbers of inputs and outputs, then its weights and bias as 16-bit floats.
template <std::size_t Size>
std::vector<Layer> read_layers(const std::uint16_t (&words)[Size]) {
  std::vector<Layer> layers;
  for (const std::uint16_t* word = words; word < words + Size;) {
    const int inputs = *word++, outputs = *word++;
    Table all = Table::Zero(inputs + 1, ceil_div(outputs, kLanes) * kLanes);
    for (int row = 0; row <= inputs; ++row) {
      for (int column = 0; column < outputs; ++column)
        all(row, column) = Eigen::numext::bit_cast<Eigen::half>(*word++);
    }
    layers.push_back({all.topRows(inputs), all.row(inputs)});
  }
  return layers;
}

// CMake spells out the files beside this one.
constexpr std::uint16_t kVoicingWords[] = {
#include "voicing.inc"
};
constexpr std::uint16_t kJudgeWords[] = {
#include "judge.inc"
};
constexpr std::uint16_t kCrowdWords[] = {
#include "crowd.inc"
};

}  // namespace

void Layer::apply(const Kernels& kernels, const float* inputs, TableView found) const {
  for (int row = 0; row < found.rows(); ++row) found.row(row) = bias;
  add(kernels, inputs, found);
}

void Layer::add(const Kernels& kernels, const float* inputs, TableView sums) const {
  kernels.add_product(inputs, sums.rows(), static_cast<int>(weights.rows()), weights.data(),
                      outputs(), sums.data());
}

const std::vector<Layer>& voicing_layers() {
  static const std::vector<Layer> layers = read_layers(kVoicingWords);
  return layers;
}

const std::vector<Layer>& judge_layers() {
  static const std::vector<Layer> layers = read_layers(kJudgeWords);
  return layers;
}

const std::vector<Layer>& crowd_layers() {
  static const std::vector<Layer> layers = read_layers(kCrowdWords);
  return layers;
}

}  // namespace mbica::detail
