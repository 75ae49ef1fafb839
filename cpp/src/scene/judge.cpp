// scripts/refit/networks.py is its twin.
#include "scene/judge.hpp"

#include "base/buffer.hpp"

namespace mbica::detail {
namespace {

constexpr int kHeads = 4, kValues = 12, kLayersInRound = 6, kLastLayers = 2;

// What the network knows of each sighting, and of each pair: row a * count + b.
struct State {
  Table own, mutual;
};

// Adds to each pair the first half of its first member's row, and the rest of its second's.
void add_sides(const Table& sides, Table& pairs) {
  const auto count = sides.rows(), width = pairs.cols();
  for (int a = 0; a < count; ++a) {
    pairs.middleRows(a * count, count) +=
        sides.rightCols(width).rowwise() + sides.row(a).head(width);
  }
}

// One column of the pairs as a square.
Table square_of(const Table& pairs, int column, Eigen::Index count) {
  return pairs.col(column).reshaped<Eigen::RowMajor>(count, count);
}

Table times(const Table& left, const Table& right) {
  Layer layer{Table::Zero(right.rows(), ceil_div<Eigen::Index>(right.cols(), kLanes) * kLanes), {}};
  layer.weights.leftCols(right.cols()) = right;
  Table product = Table::Zero(left.rows(), layer.weights.cols());
  layer.add(left.data(), product);
  return product.leftCols(right.cols());
}

Table softmax(Table rows) {
  constexpr float kLeastLogit = -20;  // keeps slow, subnormal numbers out
  rows.colwise() -= rows.rowwise().maxCoeff().eval();
  rows = rows.array().max(kLeastLogit).exp();
  rows.array().colwise() /= rows.rowwise().sum().array().eval();
  return rows;
}

// Each sighting finds its neighbours, and each pair learns how alike their neighbours are.
void run_round(const Layer* layers, State& state) {
  const Layer &look = layers[0], &reflect = layers[1], &sides = layers[2], &from_pair = layers[3],
              &from_neighbours = layers[4], &change = layers[5];
  auto& [own, mutual] = state;
  const auto count = own.rows();
  const Table looks = look(mutual);
  Table between(count * count, kValues), neighbours;
  for (int head = 0; head < kHeads; ++head) {
    const Table attention = softmax(square_of(looks, head, count)), back = attention.transpose();
    if (head == 0) neighbours = times(attention, own);
    for (int value = head * kValues / kHeads; value < (head + 1) * kValues / kHeads; ++value) {
      between.col(value) = times(times(attention, square_of(looks, kHeads + value, count)), back)
                               .reshaped<Eigen::RowMajor>();
    }
  }
  Table known(count, 3 * own.cols() + kValues);
  known << own, neighbours, own.colwise().mean().replicate(count, 1),
      between(Eigen::seqN(0, count, count + 1), Eigen::seqN(0, kValues));
  own += rectified(reflect(known));

  Table hidden = from_pair(mutual);
  from_neighbours.add(between.data(), hidden);
  add_sides(sides(own), hidden);
  mutual.rowwise() += change.bias;
  change.add(rectified(std::move(hidden)).data(), mutual);
}

}  // namespace

Verdict judge(const Cues& cues) {
  const std::vector<Layer>& layers = judge_layers();
  const auto count = cues.own.front().size();
  Table own(count, cues.own.size()), mutual(count * count, cues.mutual.size());
  for (int k = 0; k < own.cols(); ++k) own.col(k) = cues.own[k];
  for (int k = 0; k < mutual.cols(); ++k)
    mutual.col(k) = cues.mutual[k].reshaped<Eigen::RowMajor>();

  own = rectified(layers[0](own));
  State state{layers[1](own), layers[2](mutual)};
  add_sides(layers[3](own), state.mutual);
  state.mutual = rectified(std::move(state.mutual));
  std::size_t next = 4;
  for (; next + kLastLayers < layers.size(); next += kLayersInRound)
    run_round(&layers[next], state);

  const Eigen::ArrayXXf kinds = probabilities(layers[next](state.own));
  const Table same = square_of(layers[next + 1](state.mutual), 0, count);
  return {kinds.col(0), kinds.col(1), kinds.col(2), kinds.col(3),
          probabilities(same + same.transpose())};
}

}  // namespace mbica::detail
