// Every threaded algorithm at once, from several callers and with cancellation, for
// ThreadSanitizer.
#include <lsqcore/lsqcore.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <random>
#include <thread>

using namespace lsqcore;

namespace {

constexpr Index kRows = 40000, kColumns = 12;

std::vector<double> run_all(const std::vector<double>& values) {
  const double* data = values.data();
  const MatrixView x = row_major(data, kRows, kColumns), y = column(data + 5, kRows);
  const MatrixView square = row_major(data, 700, 200), curves = row_major(data, 60, 200);
  std::vector<double> out;
  const auto keep = [&](const std::vector<double>& part) {
    out.insert(out.end(), part.begin(), part.end());
  };

  keep(lstsq(square, column(data + 3, 700)).x);  // A wavefront.
  keep(polyfit({{column(data, kRows)}, y, std::nullopt}, {5, {}}).coefficients);
  keep(robust_fit({{row_major(data, kRows, 2)}, y, std::nullopt}).coefficients);
  keep(robust_fit({{column(data + 7, 60)}, curves, std::nullopt}).coefficients);
  keep(pca(square).axis_deviations);
  std::vector<Index> folds(kRows);
  for (Index i = 0; i < kRows; ++i) folds[i] = i % 12;
  keep(cross_validate(x, y, folds).predictions);

  for (const MatrixView& target : {y, row_major(data, 60, 20)}) {
    Formula formula(target.rows, 2);
    formula.set_result(formula.parameter(0) *
                       exp(formula.parameter(1) * formula.column(column(data + 9, target.rows))));
    keep(curve_fit(formula, target).values);
  }

  const double source[] = {1, 2, 300, 9, 7, 280}, target[] = {0, 0, 300, 0, 0, 300};
  MappingOptions affine;
  affine.degree = 1;
  std::vector<double> warped(400 * 400);
  warp(interleaved(data, 400, 400),
       fit_mapping(row_major(source, 3, 2), row_major(target, 3, 2), affine).mapping,
       interleaved(warped.data(), 400, 400));
  keep(warped);
  return out;
}

}  // namespace

int main() {
  std::vector<double> values(kRows * kColumns);
  std::mt19937_64 engine(0);
  for (double& value : values) value = std::uniform_real_distribution<double>(1, 2)(engine);
  set_num_threads(1);
  const std::vector<double> expected = run_all(values);

  set_num_threads(4);
  std::atomic<int> failures{run_all(values) != expected};
  std::vector<std::thread> callers;
  for (int k = 0; k < 2; ++k)
    callers.emplace_back([&] { failures += run_all(values) != expected; });
  const MatrixView endless = strided(values.data(), Index{1} << 50, 3, 0, 1);
  for (int round = 0; round < 3; ++round) {
    try {
      const CancellationScope scope([] { return true; });
      lstsq(endless, endless);
      ++failures;
    } catch (const Cancelled&) {
      set_num_threads(2 + round);
    }
  }
  for (std::thread& caller : callers) caller.join();
  std::printf("%d failures\n", failures.load());
  return failures;
}
