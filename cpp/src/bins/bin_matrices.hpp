#pragma once

#include "base/assignment.hpp"
#include "bins/tiling.hpp"

namespace mbica::detail {

struct Shape {
  int frames;  // the most that any run will bring
  int bins;
  int channels;
  int sources;
};

// What every method keeps for each bin: a whitener, and a demixing matrix for whitened data.
// Calls for different tiles may run at once, each with its own `worker`.
class BinMatrices {
 public:
  // Whitening keeps `size` directions: the sources' count, or all for the drop-in methods.
  BinMatrices(Shape shape, int size, Selection selection, int workers);

  const Kernels& kernels;
  const Shape shape;
  const Tiling tiling;

  // Room that `whiten` needs for a tile's products.
  std::size_t product_lanes() const;

  // Gathers and whitens the tile's data. The centre bin's frames are the first columns.
  Products whiten(const Spectra& spectra, int tile, int worker, Lanes* products);
  // After that, the products of the bins' own frames alone, with zeros after the first `lanes`.
  void whiten_centre(int tile, int worker, int frames, int lanes, Lanes* products);

  Lanes* demixing(int tile) { return demixing_[tile]; }
  const Lanes* demixing(int tile) const { return demixing_[tile]; }
  const Lanes* whitener(int tile) const { return whitener_[tile]; }
  const Lanes* colouring(int tile) const { return colouring_[tile]; }

  void start_from_identity(int tile);
  // From a (sources x channels) matrix that acts on the channels themselves.
  void start_from(const Lanes* matrix, int tile);

  // The (sources x channels) matrix that acts on the channels. Valid until the worker's next call.
  const Lanes* channel_demixing(int tile, int worker);
  // Its least-squares inverse, (channels x sources). Valid until the worker's next call.
  const Lanes* mixing(int tile, int worker);

  // orders: one for every bin of the spectrum.
  void reorder(int tile, const Order* orders);
  void write(int tile, int worker, Matrices& matrices);

 private:
  int size_;
  Selection selection_;
  Rows<Lanes> whitener_, colouring_, demixing_;  // by tile
  Rows<Lanes> samples_, matrix_;                 // by worker
  Rows<DoubleLanes> covariance_;                 // by worker
};

// orders: one for every bin of the spectrum.
void reorder_rows(const Tiling& tiling, int tile, const Order* orders, int rows, int row_length,
                  Lanes* matrix);

inline std::complex<float> complex_at(const Lanes* matrix, int entry, int lane) {
  return {matrix[2 * entry].lane[lane], matrix[2 * entry + 1].lane[lane]};
}

}  // namespace mbica::detail
