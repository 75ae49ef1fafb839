// scripts/refit/networks.py is its twin.
#include "scene/judge.hpp"

#include "base/buffer.hpp"

namespace mbica::detail {
namespace {

constexpr int kHeads = 4, kValues = 12, kKinds = 4;
constexpr int kFirstLayers = 4, kLayersInRound = 6, kLastLayers = 2;

int in_whole_lanes(int count) { return ceil_div(count, kLanes) * kLanes; }

// One column of the pairs as a square.
auto square_of(TableView pairs, int column, int count) {
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return Table::Map(&pairs(0, column), count, count, Strides(count * pairs.cols(), pairs.cols()));
}

void softmax(TableView rows) {
  constexpr float kLeastLogit = -20;  // keeps slow, subnormal numbers out
  for (int i = 0; i < rows.rows(); ++i) {
    auto row = rows.row(i).array();
    row = (row - row.maxCoeff()).max(kLeastLogit).exp();
    row /= row.sum();
  }
}

}  // namespace

Judge::Judge(int capacity)
    : kernels_(choose_kernels()),
      layers_(judge_layers()),
      width_(layers_[1].outputs()),
      own_(capacity * width_),
      mutual_(capacity * capacity * width_),
      own_scratch_(capacity * layers_[0].outputs()),
      sides_(capacity * 2 * width_),
      known_(capacity * (3 * width_ + kValues)),
      pair_scratch_(capacity * capacity * std::max(width_, kMutualCues)),
      between_(capacity * capacity * kValues),
      attention_(capacity * capacity),
      back_(capacity * in_whole_lanes(capacity)),
      values_(capacity * in_whole_lanes(capacity)),
      halfway_(capacity * in_whole_lanes(capacity)),
      kinds_(kKinds * capacity),
      same_(capacity * capacity) {}

int Judge::jobs() const {
  return 2 + 2 * (static_cast<int>(layers_.size()) - kFirstLayers - kLastLayers) / kLayersInRound;
}

void Judge::run(int job, CueSheet& cues) {
  if (job == 0) return start(cues);
  if (job == jobs() - 1) return finish();
  const Layer* round = &layers_[kFirstLayers + (job - 1) / 2 * kLayersInRound];
  job % 2 ? look(round) : reflect(round);
}

TableView Judge::apply(const Layer& layer, const TableView& inputs, Slate& outputs) const {
  eigen_assert(inputs.cols() == layer.weights.rows());
  const TableView found = outputs.table(inputs.rows(), layer.outputs());
  layer.apply(kernels_, inputs.data(), found);
  return found;
}

// Adds to each pair the first half of what the layer makes of its first member, and the rest of
// what it makes of its second.
void Judge::add_sides(const Layer& layer, const TableView& own, TableView pairs) {
  const TableView sides = apply(layer, own, sides_);
  for (int a = 0; a < count_; ++a) {
    for (int b = 0; b < count_; ++b)
      pairs.row(a * count_ + b) += sides.row(b).tail(width_) + sides.row(a).head(width_);
  }
}

// `right` has whole Lanes in a row.
TableView Judge::times(const float* left, const TableView& right, Slate& product) const {
  TableView found = product.table(count_, right.cols());
  kernels_.add_product(left, count_, count_, right.data(), static_cast<int>(right.cols()),
                       found.setZero().data());
  return found;
}

void Judge::start(CueSheet& cues) {
  count_ = cues.count();
  TableView own = known_.table(count_, kOwnCues),
            mutual = pair_scratch_.table(count_ * count_, kMutualCues);
  for (int k = 0; k < kOwnCues; ++k) own.col(k) = cues.own(k);
  for (int k = 0; k < kMutualCues; ++k) square_of(mutual, k, count_) = cues.mutual(k).matrix();
  const TableView hidden = rectify(apply(layers_[0], own, own_scratch_));
  apply(layers_[1], hidden, own_);
  const TableView pairs = apply(layers_[2], mutual, mutual_);
  add_sides(layers_[3], hidden, pairs);
  rectify(pairs);
}

// Each sighting finds its neighbours, and each pair learns how alike their neighbours are.
void Judge::look(const Layer* round) {
  const TableView looks = apply(round[0], mutual_.table(count_ * count_, width_), pair_scratch_),
                  between = between_.table(count_ * count_, kValues);
  TableView attention = attention_.table(count_, count_), packed = same_.table(count_, count_),
            back = back_.table(count_, in_whole_lanes(count_)),
            values = values_.table(count_, back.cols());
  back.setZero();
  values.setZero();
  for (int head = 0; head < kHeads; ++head) {
    softmax(attention = square_of(looks, head, count_));
    back.leftCols(count_) = attention.transpose();
    if (head == 0) times(attention.data(), own_.table(count_, width_), own_scratch_);
    for (int value = head * kValues / kHeads; value < (head + 1) * kValues / kHeads; ++value) {
      values.leftCols(count_) = square_of(looks, kHeads + value, count_);
      packed = times(attention.data(), values, halfway_).leftCols(count_);
      square_of(between, value, count_) = times(packed.data(), back, halfway_).leftCols(count_);
    }
  }
}

void Judge::reflect(const Layer* round) {
  const Layer &reflect = round[1], &sides = round[2], &from_pair = round[3],
              &from_neighbours = round[4], &change = round[5];
  TableView own = own_.table(count_, width_), mutual = mutual_.table(count_ * count_, width_),
            known = known_.table(count_, 3 * width_ + kValues);
  const TableView between = between_.table(count_ * count_, kValues);
  known.leftCols(width_) = own;
  known.middleCols(width_, width_) = own_scratch_.table(count_, width_);
  for (int k = 0; k < width_; ++k) known.col(2 * width_ + k).setConstant(own.col(k).mean());
  for (int s = 0; s < count_; ++s) known.row(s).tail(kValues) = between.row(s * (count_ + 1));
  own += rectify(apply(reflect, known, own_scratch_));

  const TableView hidden = apply(from_pair, mutual, pair_scratch_);
  from_neighbours.add(kernels_, between.data(), hidden);
  add_sides(sides, own, hidden);
  for (int pair = 0; pair < mutual.rows(); ++pair) mutual.row(pair) += change.bias;
  change.add(kernels_, rectify(hidden).data(), mutual);
}

void Judge::finish() {
  const Layer* last = &layers_[layers_.size() - kLastLayers];
  const TableView kinds = apply(last[0], own_.table(count_, width_), own_scratch_);
  for (int k = 0; k < kKinds; ++k) kinds_.column(count_, k) = probabilities(kinds.col(k));
  const auto logits =
      square_of(apply(last[1], mutual_.table(count_ * count_, width_), pair_scratch_), 0, count_);
  SquareView same = same_.square(count_);
  same = logits + logits.transpose();
  same = probabilities(same);
}

VerdictView Judge::verdict() {
  const auto kind = [&](int k) { return kinds_.column(count_, k); };
  return {kind(0), kind(1), kind(2), kind(3), same_.square(count_)};
}

Verdict judge(CueSheet sheet) {
  const int count = sheet.count();
  Judge network(count);
  for (int job = 0; job < network.jobs(); ++job) network.run(job, sheet);
  const VerdictView found = network.verdict();
  return {found.clear, found.voice, found.crowded, found.still, found.same};
}

}  // namespace mbica::detail
