// The spatial model for more sources than microphones: a full-rank covariance for each class.
#pragma once

#include "moments.hpp"
#include "spectra.hpp"

namespace mbica::detail {
namespace {

constexpr float kShapeLoading = 1e-4f;  // against eigenvalues whose mean is one

// Arrays of six and eight are common enough to repay code of their own in the hottest loops.
template <class Body>
void with_array_size(int size, Body body) {
  if (size == 6) return body(FixedSize<6>{});
  if (size == 8) return body(FixedSize<8>{});
  with_size(size, body);
}

template <class Body>
void for_array_strips(int size, Body body) {
  with_array_size(size, [&](auto n) { for_strips([&](StripPicker strip) { body(n, strip); }); });
}

// A column's direction z / |z| has a complex angular central Gaussian density in each class:
//   p(k | z) is proportional to prior(k) / (det R_k (z^H inverse(R_k) z)^size).
// `scaled` are those inverses, times the size-th root of the determinant.
template <class Size, class Product, class Scaled, class Prior>
void classify(Size n, int classes, const Product& product, Scaled scaled, Prior prior,
              Vec* posteriors, Vec* closeness) {
  Vec nearest{}, total = splat(kLeastDivisor);
  for (int k = 0; k < classes; ++k) {
    closeness[k] = 1.0f / max(trace_of_product(n, scaled(k), product), kTiny);
    nearest = max(nearest, closeness[k]);
  }
  const Vec unit = 1.0f / nearest;
  for (int k = 0; k < classes; ++k) {
    posteriors[k] = prior(k);
    for (int i = 0; i < n; ++i) posteriors[k] *= closeness[k] * unit;
    total += posteriors[k];
  }
  const Vec scale = 1.0f / total;
  for (int k = 0; k < classes; ++k) posteriors[k] *= scale;
}

// By Newton's method, from above. `value` is at most one.
inline Vec root(Vec value, int degree) {
  if (degree == 2) return sqrt(value);
  Vec guess = sqrt(sqrt(sqrt(value)));
  for (int round = 0; round < 16; ++round) {
    Vec power = splat(1);
    for (int i = 1; i < degree; ++i) power *= guess;
    guess += (value / power - guess) * (1.0f / degree);
  }
  return guess;
}

template <class Size>
void store_shape(Hermitian<Size> shape, Strip shapes, Strip scaled) {
  const Size n = shape.n;
  const Vec scale = static_cast<float>(n) / (shape.trace() + kLeastDivisor);
  for (int i = 0; i < n * n; ++i) {
    shapes[i] = shape.packed[i] = shape.packed[i] * scale + (i % (n + 1) == 0 ? kShapeLoading : 0);
  }
  Vec determinant;
  const Hermitian inverted = inverse(shape, determinant);
  const Vec factor = root(determinant, n);
  for (int i = 0; i < n * n; ++i) scaled[i] = inverted.packed[i] * factor;
}

void sum_shapes(Products products, const Lanes* weights, int classes, Lanes* sums) {
  for_array_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int k = 0; k < classes; ++k) {
      const ConstStrip own = strip(weights) + std::ptrdiff_t{k} * columns.count;
      const Hermitian mean = weighted_covariance(columns, [&](int t) { return own[t]; });
      for (int i = 0; i < n * n; ++i) strip(sums)[k * n * n + i] = mean.packed[i];
    }
  });
}

void settle_shapes(int channels, MixtureModel model) {
  for_strips(channels, [&](auto n, auto strip) {
    for (int k = 0; k < model.classes; ++k) {
      const Strip shape = strip(model.shapes) + k * n * n;
      store_shape(load_hermitian(n, shape), shape, strip(model.scaled) + k * n * n);
    }
  });
}

void classify_columns(Products products, MixtureModel model, const Lanes* priors, int prior_frames,
                      Lanes* posteriors, Lanes* weights) {
  for_array_strips(products.size, [&](auto n, auto strip) {
    const Columns columns(n, strip, products);
    for (int t = 0; t < columns.count; ++t) {
      Vec found[kMostClasses], closeness[kMostClasses];
      classify(
          n, model.classes, columns[t], [&](int k) { return strip(model.scaled) + k * n * n; },
          [&](int k) { return strip(priors)[k * prior_frames + (prior_frames > 1 ? t : 0)]; },
          found, closeness);
      for (int k = 0; k < model.classes; ++k) {
        strip(posteriors)[k * columns.count + t] = found[k];
        strip(weights)[k * columns.count + t] = found[k] * closeness[k];
      }
    }
  });
}

void main_directions(MixtureModel model, int channels, const Lanes* colouring, Lanes* directions) {
  constexpr int kPowerRounds = 6;
  for_strips(channels, [&](auto n, auto strip) {
    const Matrix colour(n, n, strip(colouring));
    for (int k = 0; k < model.classes; ++k) {
      const Hermitian shape = load_hermitian(n, strip(model.shapes) + k * n * n);
      Row conjugate(n);
      for (int i = 0; i < n; ++i) conjugate[i].re = shape(i, i).re;
      for (int round = 0; round < kPowerRounds; ++round)
        (conjugate = conjugate * shape).normalise();
      for (int m = 0; m < n; ++m)
        store(strip(directions), m * model.classes + k, colour[m].dot(conjugate));
    }
  });
}

void masked_filter(Products products, const Lanes* mask, const Lanes* colouring,
                   const Lanes* whitener, Lanes* filter) {
  for_strips(products.size, [&](auto n, auto strip) {
    const auto covariance =
        weighted_covariance(Columns(n, strip, products), [&](int t) { return strip(mask)[t]; });
    for (int m = 0; m < n; ++m) {
      const auto whitened = load_row(n, strip(colouring), m) * covariance;
      Row row(n);
      for (int i = 0; i < n; ++i) row.add(load_row(n, strip(whitener), i), whitened[i]);
      store_row(strip(filter), m, row);
    }
  });
}

void add_lanes(const Lanes* values, int count, Lanes* sums) {
  for_strips([&](auto strip) {
    for (int i = 0; i < count; ++i) strip(sums)[i] += strip(values)[i];
  });
}

// From here on, lanes run along the adjacent bins of one frame.
template <class Size>
class FramePoint {
 public:
  template <class Group>
  FramePoint(Size n, const FullRankModel& model, Group group, SpectrumRows<const float> frame)
      : n_(n), model_(model), first_(group.first), z_(n) {
    for (int m = 0; m < n; ++m) {
      const Complex x = group.get(frame, m);
      for (int i = m; i < n; ++i) z_[i] += load(part(model.whitener, 2), i * n + m) * x;
    }
  }

  // The model's arrays hold `count` matrices' worth of Lanes for each band.
  ConstStrip part(const Lanes* bands, int count) const {
    return StripPicker{first_ % kLanes}(bands + first_ / kLanes * count * n_ * n_);
  }
  ConstStrip shape(int k) const { return part(model_.shapes, model_.classes) + k * n_ * n_; }
  ConstStrip scaled(int k) const { return part(model_.scaled, model_.classes) + k * n_ * n_; }
  const Row<Size>& z() const { return z_; }

  // The inverse of the noise's covariance plus each source's, at these variances.
  Hermitian<Size> precision(const Vec* variances) const {
    Hermitian total = load_hermitian(n_, part(model_.noise, 1));
    for (int k = 0; k < model_.varying; ++k) {
      if (model_.silent >> k & 1) continue;
      for (int i = 0; i < n_ * n_; ++i) total.packed[i] += variances[k] * shape(k)[i];
    }
    Vec determinant;
    return inverse(total, determinant);
  }

  static Row<Size> times(const Hermitian<Size>& matrix, const Row<Size>& column) {
    Row<Size> result(column.n);
    for (int i = 0; i < column.n; ++i) {
      for (int j = 0; j < column.n; ++j) result[i] += matrix(i, j) * column[j];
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
inline void read_variances(VarianceRows rows, int sources, int first, Vec* variances) {
  for (int k = 0; k < sources; ++k) {
    const float* at = rows.first + k * rows.stride + first;
    variances[k] = rows.weights[0] * read(at);
    for (int d = 1; d <= kVarianceReach; ++d)
      variances[k] += rows.weights[d] * (read(at - d) + read(at + d));
  }
}

void first_variances(const FullRankModel& model, SpectrumRows<const float> frame,
                     const float* priors, VarianceRows out) {
  with_array_size(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      const FramePoint point(n, model, group, frame);
      Vec product[n.kCapacity * n.kCapacity], found[kMostClasses], closeness[kMostClasses];
      pack_outer_product(point.z(), product);
      classify(
          n, model.classes, product, [&](int k) { return point.scaled(k); },
          [&](int k) { return read(priors + k * out.stride + group.first); }, found, closeness);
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
  with_array_size(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      const FramePoint point(n, model, group, frame);
      Vec variances[kMostClasses], product[n.kCapacity * n.kCapacity];
      read_variances(in, model.varying, group.first, variances);
      const Hermitian precision = point.precision(variances);
      pack_outer_product(point.times(precision, point.z()), product);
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
  with_array_size(model.channels, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      const FramePoint point(n, model, group, frame);
      Vec variances[kMostClasses];
      read_variances(in, model.varying, group.first, variances);
      const auto u = point.times(point.precision(variances), point.z());
      for (int k = 0; k < model.sources; ++k) {
        if (model.silent >> k & 1) {
          for (int m = 0; m < n; ++m) group.put(images, k * n + m, Complex{});
          continue;
        }
        const auto image = point.times(load_hermitian(n, point.shape(k)), u);
        for (int m = 0; m < n; ++m) {
          Complex sum{};
          for (int i = 0; i <= m; ++i)
            sum += load(point.part(model.colouring, 2), m * n + i) * image[i];
          group.put(images, k * n + m, sum * variances[k]);
        }
      }
    });
  });
}

}  // namespace
}  // namespace mbica::detail
