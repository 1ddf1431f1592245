// A program with an Eigen of its own hands its matrices to an installed lsqcore, without a copy.
#include <lsqcore/lsqcore.h>

#include <Eigen/Dense>
#include <cstdio>

template <class Dense>
lsqcore::MatrixView view(const Dense& matrix) {
  return lsqcore::strided(matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(),
                          matrix.colStride());
}

int main() {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(20000, 30);
  const Eigen::VectorXd b = Eigen::VectorXd::Random(20000), theirs = a.householderQr().solve(b);
  const auto distance = [&](const std::vector<double>& x) {
    return (Eigen::Map<const Eigen::VectorXd>(x.data(), 30) - theirs).norm() / theirs.norm();
  };

  lsqcore::Accumulator chunks;
  for (int row = 0; row < a.rows(); row += 5000)
    update(chunks, {{view(a.middleRows(row, 5000))}, view(b.segment(row, 5000)), std::nullopt});
  const double at_once = distance(lsqcore::lstsq(view(a), view(b)).x),
               in_chunks = distance(ols(chunks, false).coefficients);
  std::printf("From Eigen's answer: %.0e at once, %.0e in chunks\n", at_once, in_chunks);

  try {
    lsqcore::lstsq(view(a), view(b.head(3)));
  } catch (const std::invalid_argument& error) {
    std::printf("A mistake is an exception: %s\n", error.what());
    return at_once < 1e-12 && in_chunks < 1e-12 ? 0 : 1;
  }
  return 1;
}
