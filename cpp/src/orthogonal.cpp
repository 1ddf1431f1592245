#include "src/orthogonal.h"

#include <Eigen/Householder>

#include "runtime/pool.h"

namespace lsqcore {

double make_reflector(Eigen::Ref<Vector> x, double& tau) {
  double beta = 0;
  x.makeHouseholderInPlace(tau, beta);
  x[0] = 1;
  return beta;
}

int take_out_exponent(const Panel& a) {
  double largest = 0;
  for (Index k = 0; k < a.cols(); ++k) {
    const Extremes range = kernels().extremes(&a.matrix()(0, k), a.block().rows);
    if (!range.finite) throw std::range_error("X is too large or small for float64; rescale it");
    largest = std::max({largest, range.most, -range.least});
  }
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  scale_by_power_of_two(a.block().data, a.block().stride * a.cols(), -exponent);
  return exponent;
}

Deflation::Deflation(const Vector& diagonal, const Vector& links)
    : tiny(std::max(1e-100,
                    1e-3 * kEpsilon * diagonal.cwiseAbs().cwiseMax(links.cwiseAbs()).maxCoeff())),
      sweeps_left_(100 * diagonal.size()) {}

Index Deflation::split(const Vector& diagonal, Vector& links, Index last) {
  if (--sweeps_left_ < 0) throw std::range_error("the principal axes did not converge");
  Index first = last;
  while (first > 0 &&
         std::abs(links[first - 1]) >
             tiny + kEpsilon / 2 * (std::abs(diagonal[first - 1]) + std::abs(diagonal[first])))
    --first;
  if (first > 0) links[first - 1] = 0;
  return first;
}

double Orthogonal::reflect(Index k, Eigen::Ref<Vector> x) {
  const double image = make_reflector(x, taus_[k]);
  reflectors_.matrix().col(k).tail(x.size()) = x;
  return image;
}

void Orthogonal::start_batch() {
  if (!rotations_.empty()) checkpoint();
  rotations_.emplace_back().reserve(std::min<std::size_t>(kBatch, 2 * taus_.size() * taus_.size()));
}

Vector Orthogonal::sort_by(const Vector& values) {
  order_ = first_indices(values.size());
  std::stable_sort(order_.begin(), order_.end(),
                   [&](Index i, Index j) { return values[i] > values[j]; });
  return values(order_);
}

Panel Orthogonal::first_columns(Index count) const {
  Panel columns(taus_.size(), count);
  columns.matrix().diagonal().setOnes();
  multiply(columns, false);
  return columns;
}

// The kernels want the vectors side by side in registers, so each group of them is transposed.
void Orthogonal::multiply(const Panel& x, bool by_transpose) const {
  const Index n = x.rows(), step = padded(1), groups = ceil_div(x.cols(), step);
  const auto batches = static_cast<Index>(rotations_.size());
  const double work = 12.0 * static_cast<double>(n * n * groups * step);
  parallel(groups, piece_count(work, groups), [&](Tasks& tasks) {
    const Buffer scratch(step * n);
    Eigen::Map<Matrix> strip(scratch.data(), step, n);
    while (const auto group = tasks.next()) {
      auto part = x.matrix().middleCols(*group * step, std::min(step, x.cols() - *group * step));
      strip.setZero();
      for (Index i = 0; i < n; ++i)
        strip.col(by_transpose ? i : order_[i]).head(part.cols()) = part.row(i);
      if (by_transpose)
        kernels().reflect_strip(reflectors_.block(), taus_.data(), false, strip.data());
      for (Index done = 0; done < batches; ++done) {
        const auto& batch = rotations_[by_transpose ? done : batches - 1 - done];
        kernels().rotate(batch.data(), static_cast<Index>(batch.size()), !by_transpose,
                         strip.data());
        if (done % 16 == 15) checkpoint();
      }
      if (!by_transpose)
        kernels().reflect_strip(reflectors_.block(), taus_.data(), true, strip.data());
      for (Index i = 0; i < n; ++i)
        part.row(i) = strip.col(by_transpose ? order_[i] : i).head(part.cols());
    }
  });
}

}  // namespace lsqcore
