// The filter of the full-rank model. Lanes run along the adjacent bins of one frame.
#pragma once

#include "mixture.hpp"
#include "spectra.hpp"

namespace mbica::detail {
namespace {

template <class Size>
class FramePoint {
 public:
  FramePoint(Size n, const FullRankModel& model, BinGroup group, SpectrumRows<const float> frame)
      : n_(n), model_(model), first_(group.first), z_(n) {
    for (int m = 0; m < n; ++m) z_[m] = group.get(frame, m);
    z_ = lower_times(part(model.whitener, 2), z_);
  }

  // The model's arrays hold `count` matrices' worth of Lanes for each band.
  ConstStrip part(const Lanes* bands, int count) const {
    return StripPicker{first_ % kLanes}(bands + first_ / kLanes * count * n_ * n_);
  }
  ConstStrip shape(int k) const { return part(model_.shapes, model_.classes) + k * n_ * n_; }
  ConstStrip scaled(int k) const { return part(model_.scaled, model_.classes) + k * n_ * n_; }
  const Row<Size>& z() const { return z_; }

  // The noise's covariance plus each source's, at these variances.
  Hermitian<Size> covariance(const Vec* variances) const {
    const int entries = n_ * n_;
    Hermitian total = load_hermitian(n_, part(model_.noise, 1));
    for (int k = 0; k < model_.varying; ++k) {
      if (model_.silent >> k & 1) continue;
      const ConstStrip own = shape(k);
      const Vec variance = variances[k];
#pragma GCC unroll 16
      for (int i = 0; i < entries; ++i) total.packed[i] += variance * own[i];
    }
    return total;
  }

  // A Hermitian matrix, packed in anything that takes an index, times a column.
  template <class Packed>
  static Row<Size> times(const Packed& matrix, const Row<Size>& column) {
    const Size n = column.n;
    Row<Size> result(n);
    for (int i = 0; i < n; ++i) {
      Complex sum = column[i] * matrix[i * n + i];
      for (int j = 0; j < i; ++j) {
        const Complex above{matrix[j * n + i], matrix[i * n + j]};
        result[j].add(above, column[i]);
        sum.add(conj(above), column[j]);
      }
      result[i] = sum;
    }
    return result;
  }

 private:
  Size n_;
  const FullRankModel& model_;
  int first_;
  Row<Size> z_;
};

// A source's variance is its power in the bins around.
inline void read_variances(const FullRankModel& model, VarianceRows rows, int first,
                           Vec* variances) {
  for (int k = 0; k < model.varying; ++k) {
    if (model.silent >> k & 1) continue;
    const float* at = rows.first + k * rows.stride + first;
    Vec sum = read(at);
    for (int d = 1; d <= kVarianceReach; ++d) sum += read(at - d) + read(at + d);
    variances[k] = sum * (1.0f / (2 * kVarianceReach + 1));
  }
}

void first_variances(const FullRankModel& model, SpectrumRows<const float> frame,
                     const float* priors, VarianceRows out) {
  with_size(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      const FramePoint point(n, model, group, frame);
      Vec product[n.kCapacity * n.kCapacity], found[kMostClasses], closeness[kMostClasses];
      pack_outer_product(point.z(), product);
      classify(
          n, model.classes, product, [&](int k) { return point.scaled(k); },
          [&](int k) { return priors[group.first / kLanes * model.classes + k]; }, found,
          closeness);
      const Vec power = point.z().squared_norm() * (1.0f / n);
      for (int k = 0; k < model.varying; ++k)
        write(out.first + k * out.stride + group.first, found[k] * power);
    });
  });
}

// With S the modelled covariance and u = inverse(S) z, the multiplicative update
//   v_k <- v_k (u^H R_k u) / trace(inverse(S) R_k).
void improve_variances(const FullRankModel& model, SpectrumRows<const float> frame, VarianceRows in,
                       VarianceRows out) {
  with_size(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      const FramePoint point(n, model, group, frame);
      Vec variances[kMostClasses], product[n.kCapacity * n.kCapacity];
      read_variances(model, in, group.first, variances);
      Vec determinant;
      const Hermitian precision = inverse(point.covariance(variances), determinant);
      pack_outer_product(point.times(precision.packed, point.z()), product);
      for (int k = 0; k < model.varying; ++k) {
        if (model.silent >> k & 1) continue;
        const Vec ratio = max(trace_of_product(n, point.shape(k), product), 0.0f) /
                          max(trace_of_product(n, point.shape(k), precision.packed), kLeastDivisor);
        const Vec variance = variances[k] * ratio;
        write(out.first + k * out.stride + group.first, variance > kTiny ? variance : Vec{});
      }
    });
  });
}

// The multichannel Wiener filter: an image is v_k R_k inverse(S) z, coloured again.
void full_rank_images(const FullRankModel& model, SpectrumRows<const float> frame, VarianceRows in,
                      SpectrumRows<float> images) {
  for (int row = 0; row < model.sources * model.channels; ++row) {
    if (model.silent >> row / model.channels & 1)
      __builtin_memset(images.first + row * images.stride, 0, 2 * model.bins * sizeof(float));
  }
  with_size(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      const FramePoint point(n, model, group, frame);
      Vec variances[kMostClasses];
      read_variances(model, in, group.first, variances);
      const auto u = conjugate(solve(conjugate(point.z()), point.covariance(variances)));
      for (int k = 0; k < model.sources; ++k) {
        if (model.silent >> k & 1) continue;
        const auto image =
            lower_times(point.part(model.colouring, 2), point.times(point.shape(k), u));
        for (int m = 0; m < n; ++m) group.put(images, k * n + m, image[m] * variances[k]);
      }
    });
  });
}

}  // namespace
}  // namespace mbica::detail
