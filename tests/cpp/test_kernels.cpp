// Every instruction set against plain scalar arithmetic in double.
#include <Eigen/LU>
#include <complex>
#include <random>
#include <vector>

#include "bins/whitening.hpp"
#include "dsp/lanes.hpp"
#include "testing.hpp"

namespace {

using namespace mbica::detail;
using Complex = std::complex<double>;
using Tile = std::vector<Lanes>;

constexpr int kFrames = 150;

Complex at(const Tile& tile, int entry, int lane) {
  return {tile[2 * entry].lane[lane], tile[2 * entry + 1].lane[lane]};
}

// Spiky complex numbers, which ICA can tell apart.
Tile random_tile(int entries, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Tile tile(2 * entries);
  for (int i = 0; i < entries; ++i) {
    for (int l = 0; l < kLanes; ++l) {
      const float size = std::pow(normal(random), 2.0f) + 0.05f;
      for (int part : {0, 1}) tile[2 * i + part].lane[l] = size * normal(random);
    }
  }
  return tile;
}

Complex product(const Tile& left, const Tile& right, int n, int i, int j, int lane) {
  Complex sum = 0;
  for (int k = 0; k < n; ++k) sum += at(left, i * n + k, lane) * at(right, k * n + j, lane);
  return sum;
}

// Sources, mixed by a well-conditioned matrix, and whitened.
struct Problem {
  int n;
  Tile mixing, samples, whitener, colouring, products, demixing;

  Problem(const Kernels& kernels, int size)
      : n(size),
        mixing(random_tile(n * n, 1)),
        samples(2 * kFrames * n),
        whitener(2 * n * n),
        colouring(whitener),
        products(kFrames * n * n),
        demixing(whitener) {
    for (int i = 0; i < 2 * n * n; ++i) {
      const bool diagonal = i % (2 * n + 2) == 0;
      for (float& value : mixing[i].lane) value = diagonal + 0.8f * std::tanh(value) / n;
      for (float& value : demixing[i].lane) value = diagonal;
    }
    const Tile sources = random_tile(kFrames * n, 2);
    for (int t = 0; t < kFrames; ++t) {
      kernels.multiply(mixing.data(), &sources[2 * t * n], n, n, 1, &samples[2 * t * n]);
    }
    std::vector<DoubleLanes> covariance(n * n);
    kernels.covariance(samples.data(), kFrames, n, covariance.data());
    find_whitener(covariance.data(), n, n, whitener.data(), colouring.data());
    kernels.whitened_products(samples.data(), kFrames, n, whitener.data(), n, products.data());
  }

  Products data() const { return {products.data(), kFrames, n}; }

  Complex output(int row, int frame, int lane) const {
    Complex sum = 0;
    for (int m = 0; m < n; ++m)
      sum += product(demixing, whitener, n, row, m, lane) * at(samples, frame * n + m, lane);
    return sum;
  }

  // The mean share of an output's power that comes from its strongest source.
  double purity() const {
    double sum = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < n; ++i) {
        double total = 0, most = 0;
        for (int j = 0; j < n; ++j) {
          Complex gain = 0;
          for (int k = 0; k < n; ++k)
            gain += at(demixing, i * n + k, lane) * product(whitener, mixing, n, k, j, lane);
          total += std::norm(gain);
          most = std::max(most, std::norm(gain));
        }
        sum += most / total;
      }
    }
    return sum / (kLanes * n);
  }
};

template <int Largest = 5, class Body>
void for_each_path(Body body) {
  for (const char* name : {"baseline", "avx2", "avx512"}) {
    if (const Kernels* kernels = find_kernels(name)) {
      for (int n = 2; n <= Largest; ++n) body(*kernels, Problem(*kernels, n));
    }
  }
}

}  // namespace

TEST_CASE("whitened outputs are uncorrelated at unit power") {
  for_each_path<kMostSpatialChannels>([](const Kernels&, const Problem& p) {
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < p.n; ++i) {
        Complex covariance = 0;
        for (int t = 0; t < kFrames; ++t)
          covariance += p.output(i, t, lane) * std::conj(p.output(0, t, lane));
        CHECK(std::abs(covariance / double{kFrames} - Complex(i == 0)) < 1e-4);
        CHECK(std::abs(product(p.whitener, p.colouring, p.n, i, 0, lane) - Complex(i == 0)) < 1e-4);
      }
    }
  });
}

TEST_CASE("inverse times matrix is the identity") {
  for_each_path([](const Kernels& kernels, const Problem& p) {
    Tile inverse(p.mixing.size());
    kernels.invert(p.mixing.data(), p.n, inverse.data());
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int e = 0; e < p.n * p.n; ++e) {
        const int i = e / p.n, j = e % p.n;
        CHECK(std::abs(product(inverse, p.mixing, p.n, i, j, lane) - Complex(i == j)) < 1e-5);
      }
    }
  });
}

TEST_CASE("powers from products equal squared outputs") {
  for_each_path([](const Kernels& kernels, Problem p) {
    p.demixing = p.mixing;
    Tile powers(p.n * kFrames);
    kernels.add_powers(p.data(), p.n, p.demixing.data(), powers.data());
    for (int e = 0; e < p.n * kFrames; ++e) {
      const double expected = std::norm(p.output(e / kFrames, e % kFrames, e % kLanes));
      CHECK(std::abs(powers[e].lane[e % kLanes] - expected) < 1e-4 * (1 + expected));
    }
  });
}

TEST_CASE("some of the products' columns are those frames") {
  for_each_path([](const Kernels& kernels, const Problem& p) {
    constexpr int kFirst = 37, kCount = 20;
    Tile powers(kCount);
    kernels.add_powers(some_of(p.data(), kFirst, kCount), 1, p.demixing.data(), powers.data());
    for (int t = 0; t < kCount; ++t) {
      const double expected = std::norm(p.output(0, kFirst + t, t % kLanes));
      CHECK(std::abs(powers[t].lane[t % kLanes] - expected) < 1e-4 * (1 + expected));
    }
  });
}

TEST_CASE("a pooled variance is the decaying sum over the tiles around") {
  for_each_path([](const Kernels& kernels, const Problem& p) {
    constexpr int kStride = 5, kCount = 3;
    const int tiles = p.n - 1;
    Tile powers = random_tile((tiles + 2 * kNeighbours) * kStride, 3), weights(tiles * kStride);
    for (Lanes& power : powers) array_of(power) = array_of(power).abs();
    const Lanes* own = &powers[kNeighbours * kStride];
    kernels.pool_powers(own, kStride, tiles, kCount, weights.data());
    for (int e = 0; e < tiles * kCount * kLanes; ++e) {
      const int lane = e % kLanes, i = e / kLanes / kCount * kStride + e / kLanes % kCount;
      double variance = 5e-3;
      for (int d = -kNeighbours; d <= kNeighbours; ++d)
        variance += std::pow(0.8, std::abs(d)) * own[i + d * kStride].lane[lane];
      CHECK(weights[i].lane[lane] * variance == doctest::Approx(1));
    }
  });
}

TEST_CASE("dot products equal plain sums") {
  for_each_path([](const Kernels& kernels, const Problem& p) {
    const Tile left = random_tile(2 * p.n, 3), right = random_tile(2 * p.n, 4);
    std::vector<float> dots(p.n * p.n);
    kernels.dot_rows(left.data(), right.data(), p.n, 4, 3, dots.data());
    for (int e = 0; e < p.n * p.n; ++e) {
      double expected = 0;
      for (int t = 0; t < 3 * kLanes; ++t) {
        expected += left[e / p.n * 4 + t / kLanes].lane[t % kLanes] *
                    right[e % p.n * 4 + t / kLanes].lane[t % kLanes];
      }
      CHECK(std::abs(dots[e] - expected) < 1e-3);
    }
  });
}

TEST_CASE("each ica recovers known matrices") {
  for_each_path([](const Kernels& kernels, Problem p) {
    Problem pairwise = p;
    const double before = p.purity();
    Tile scratch(p.products.size());
    kernels.fastica(p.data(), p.demixing.data(), scratch.data());
    const double after_fastica = p.purity();
    CHECK(after_fastica > 0.98);
    CHECK(after_fastica > before);
    kernels.natural_gradient(p.data(), p.demixing.data());
    CHECK(p.purity() > 0.995);
    for (int round = 0; round < 6; ++round)
      kernels.laplace_round(pairwise.data(), pairwise.demixing.data());
    CHECK(pairwise.purity() > 0.995);
  });
}

TEST_CASE("real products and gram matrices equal plain sums") {
  for_each_path([](const Kernels& kernels, const Problem& p) {
    const int rows = 4 * p.n - 1, inner = 2 * kLanes;
    const Tile left = random_tile(rows, 5), right = random_tile(inner, 6);
    const auto value = [](const Tile& tile, int row, int i) {
      return tile[2 * row + i / kLanes].lane[i % kLanes];
    };
    std::vector<float> products(rows * inner, 1), gram(rows * rows, 1);
    kernels.add_product(reinterpret_cast<const float*>(left.data()), rows, inner,
                        reinterpret_cast<const float*>(right.data()), inner, products.data());
    kernels.add_gram(left.data(), rows, 2, gram.data());
    for (int e = 0; e < rows * inner; ++e) {
      const int row = e / inner, column = e % inner, other = column % rows;
      double product = 1, dot = 1;
      for (int i = 0; i < inner; ++i) {
        product += value(left, row, i) * value(right, i, column);
        dot += value(left, row, i) * value(left, other, i);
      }
      CHECK(std::abs(products[e] - product) < 1e-3);
      CHECK(std::abs(gram[row * rows + other] - dot) < 1e-3);
    }
  });
}

namespace {

using Matrix = Eigen::MatrixXcd;
constexpr int kClasses = 3;

Matrix unpacked(const Lanes* packed, int n, int lane) {
  return Matrix::NullaryExpr(n, n, [&](Eigen::Index i, Eigen::Index j) {
    const Eigen::Index low = std::min(i, j), high = std::max(i, j);
    const double sign = (i < j) - (j < i);
    return Complex(packed[low * n + high].lane[lane], sign * packed[high * n + low].lane[lane]);
  });
}

Matrix matrix_of(const Tile& tile, int rows, int columns, int lane, int first = 0) {
  return Matrix::NullaryExpr(rows, columns, [&](Eigen::Index i, Eigen::Index j) {
    return at(tile, first + i * columns + j, lane);
  });
}

// Each class is the sum over every third column.
struct Mixture {
  Tile products, shapes, scaled;

  Mixture(const Kernels& kernels, const Problem& p)
      : products(p.products.size()), shapes(kClasses * p.n * p.n), scaled(shapes) {
    Tile whitened = p.samples, powers(kFrames), weights(kFrames);
    kernels.whiten_columns(whitened.data(), kFrames, p.n, p.whitener.data(), powers.data());
    kernels.outer_products(whitened.data(), kFrames, p.n, products.data());
    for (int k = 0; k < kClasses; ++k) {
      for (int t = 0; t < kFrames; ++t) std::fill_n(weights[t].lane, kLanes, t % kClasses == k);
      kernels.add_weighted({products.data(), kFrames, p.n}, weights.data(), &shapes[k * p.n * p.n]);
    }
    kernels.settle_shapes(p.n, model());
  }

  MixtureModel model() { return {kClasses, shapes.data(), scaled.data()}; }
};

}  // namespace

TEST_CASE("classes have the shapes and posteriors of angular Gaussians") {
  for_each_path<kMostSpatialChannels>([](const Kernels& kernels, const Problem& p) {
    const int n = p.n;
    Mixture mixture(kernels, p);
    std::vector<float> priors(kClasses * kFrames, 0.7f);
    std::fill_n(priors.begin(), kFrames, 0.3f);
    priors[0] = 0;
    Tile posteriors(priors.size()), weights(priors.size());
    kernels.classify_columns(p.data(), mixture.model(), priors.data(), kFrames, posteriors.data(),
                             weights.data());
    for (const int lane : {0, 5, 15}) {
      const Matrix z =
          matrix_of(p.whitener, n, n, lane) * matrix_of(p.samples, kFrames, n, lane).transpose();
      Eigen::ArrayXXd likelihoods(kClasses, kFrames);
      for (int k = 0; k < kClasses; ++k) {
        const Matrix own = z(Eigen::seqN(0, n), Eigen::seqN(k, kFrames / kClasses, kClasses));
        const Matrix shape = unpacked(&mixture.shapes[k * n * n], n, lane);
        CHECK(shape.isApprox(own * own.adjoint() * (n / own.squaredNorm()), 1e-3));
        const Eigen::ArrayXd misfits = (z.adjoint() * shape.inverse() * z).diagonal().real();
        likelihoods.row(k) = Eigen::ArrayXf::Map(&priors[k * kFrames], kFrames).cast<double>() /
                             (shape.determinant().real() * misfits.pow(n));
      }
      for (int e = 0; e < kClasses * kFrames; ++e) {
        const auto frame = likelihoods.col(e % kFrames);
        CHECK(std::abs(posteriors[e].lane[lane] - frame[e / kFrames] / frame.sum()) < 1e-3);
      }
    }
  });
}

TEST_CASE("the full-rank filter and its update equal their equations") {
  for_each_path<kMostSpatialChannels>([](const Kernels& kernels, const Problem& p) {
    constexpr int kSources = kClasses - 1, kStride = 3 * kLanes;
    const int n = p.n;
    const Mixture mixture(kernels, p);
    const Lanes* shapes = mixture.shapes.data();
    const FullRankModel model{kLanes,
                              n,
                              kSources,
                              kClasses,
                              kSources,
                              p.whitener.data(),
                              p.colouring.data(),
                              shapes,
                              mixture.scaled.data(),
                              shapes + kSources * n * n,
                              0};
    std::vector<std::complex<float>> frame(n * kLanes), images(kSources * n * kLanes);
    for (int e = 0; e < n * kLanes; ++e) frame[e] = at(p.samples, e / kLanes, e % kLanes);
    std::vector<float> before(kSources * kStride, 2), after(before.size());
    std::fill_n(before.begin(), kStride, 0.5f);
    const SpectrumRows<const float> rows{reinterpret_cast<float*>(frame.data()), 2 * kLanes};
    const VarianceRows variances{&before[kLanes], kStride};
    Tile whitened(2 * n);
    kernels.whiten_frame(model, rows, whitened.data());
    kernels.improve_variances(model, whitened.data(), variances, {&after[kLanes], kStride});
    kernels.full_rank_images(model, whitened.data(), variances,
                             {reinterpret_cast<float*>(images.data()), 2 * kLanes});
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto shape = [&](int k) { return unpacked(shapes + k * n * n, n, lane); };
      const Matrix precision = (0.5 * shape(0) + 2.0 * shape(1) + shape(2)).inverse();
      const Matrix u =
          precision * matrix_of(p.whitener, n, n, lane) * matrix_of(p.samples, n, 1, lane);
      for (int k = 0; k < kSources; ++k) {
        const double variance = before[k * kStride];
        const Complex ratio = (u.adjoint() * shape(k) * u).trace() / (precision * shape(k)).trace();
        CHECK(after[k * kStride + kLanes + lane] ==
              doctest::Approx(variance * ratio.real()).epsilon(1e-3));
        const Matrix image = variance * matrix_of(p.colouring, n, n, lane) * shape(k) * u;
        for (int m = 0; m < n; ++m) {
          CHECK(std::abs(Complex(images[(k * n + m) * kLanes + lane]) - image(m)) <
                1e-3 * image.norm());
        }
      }
    }
  });
}

TEST_CASE("a frame's bands are all filtered like the first, and a silent source gets nothing") {
  for_each_path<kMostSpatialChannels>([](const Kernels& kernels, const Problem& p) {
    constexpr int kBands = 10, kBins = kBands * kLanes - 3, kStride = (kBands + 2) * kLanes;
    const int n = p.n;
    const auto in_each_band = [](const Tile& band, int count) {
      Tile all;
      for (int i = 0; i < kBands; ++i) all.insert(all.end(), &band[0], &band[0] + count);
      return all;
    };
    const Mixture mixture(kernels, p);
    const Tile frame = in_each_band(p.samples, 2 * n), noise = in_each_band(mixture.shapes, n * n),
               shapes = in_each_band(mixture.shapes, kClasses * n * n),
               scaled = in_each_band(mixture.scaled, kClasses * n * n);
    const FullRankModel model{kBins,   n,       kClasses,      kClasses,      kClasses,
                              nullptr, nullptr, shapes.data(), scaled.data(), noise.data(),
                              0b010};
    const std::vector<float> priors(kBands * kClasses, 1);
    std::vector<float> even(kClasses * kStride, 1), first(even.size()), next(even.size());
    std::vector<std::complex<float>> images(kClasses * n * kBins, 1);
    kernels.first_variances(model, frame.data(), priors.data(), {&first[kLanes], kStride});
    kernels.improve_variances(model, frame.data(), {&even[kLanes], kStride},
                              {&next[kLanes], kStride});
    kernels.full_rank_images(model, frame.data(), {&even[kLanes], kStride},
                             {reinterpret_cast<float*>(images.data()), 2 * kBins});
    for (int bin = 0; bin < kBins; ++bin) {
      float total = 0;
      for (int k = 0; k < kClasses; ++k) {
        const int row = k * kStride + kLanes;
        total += first[row + bin];
        CHECK(first[row + bin] == doctest::Approx(first[row + bin % kLanes]));
        CHECK(next[row + bin] == doctest::Approx(next[row + bin % kLanes]));
        const std::complex<float>* image = &images[(k * n + bin % n) * kBins];
        CHECK(std::abs(image[bin] - image[bin % kLanes]) < 1e-5);
        CHECK((image[bin] == 0.0f) == (k == 1));
      }
      CHECK(total == doctest::Approx(matrix_of(p.samples, n, 1, bin % kLanes).squaredNorm() / n));
    }
  });
}
