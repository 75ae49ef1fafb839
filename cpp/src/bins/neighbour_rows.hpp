#pragma once

#include "bins/tiling.hpp"

namespace mbica::detail {

// A row for each tile, and kNeighbours more at each end. The same values of the next bin thus
// always lie `stride()` further on.
class NeighbourRows {
 public:
  NeighbourRows(const Tiling& tiling, std::size_t length)
      : tiling_(tiling), rows_(tiling.tiles() + 2 * kNeighbours, length) {}

  Lanes* operator[](int tile) { return rows_[tile + kNeighbours]; }
  const Lanes* operator[](int tile) const { return rows_[tile + kNeighbours]; }
  std::ptrdiff_t stride() const { return rows_.length(); }

  // Fills the ends with the first `count` values. There, a bin's neighbours lie in the next lane.
  void copy_edges(std::ptrdiff_t count) {
    const int tiles = tiling_.tiles();
    for (int distance = 1; distance <= kNeighbours; ++distance) {
      for (const int tile : {-distance, tiles - 1 + distance}) {
        Lanes* to = (*this)[tile];
        for (int lane = 0; lane < kLanes; ++lane) {
          const int bin = tiling_.nearest_bin(tile, lane), from_lane = bin / tiles;
          const Lanes* from = (*this)[bin % tiles];
          for (std::ptrdiff_t i = 0; i < count; ++i) to[i].lane[lane] = from[i].lane[from_lane];
        }
      }
    }
  }

 private:
  Tiling tiling_;
  Rows<Lanes> rows_;
};

}  // namespace mbica::detail
