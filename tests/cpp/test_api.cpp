// The C++ API as a host program sees it: public headers alone.
#include <lsqcore/lsqcore.h>

#include <cmath>
#include <cstdio>

namespace {

using namespace lsqcore;

int failures = 0;

void check(bool holds, const char* what) {
  if (!holds) std::printf("failed: %s\n", what), ++failures;
}

template <class Exception, class Call>
void check_throws(Call call, const char* what) {
  try {
    call();
    check(false, what);
  } catch (const Exception&) {
  }
}

bool near(double value, double expected) { return std::abs(value - expected) < 1e-13; }

}  // namespace

int main() {
  const short a[] = {1, 1, 1, 1, 0, 1, 2, 3};
  const double b[] = {1, 0, 3, 1, NAN, NAN, 7, 3};
  const bool keep[] = {true, true, false, true};
  const MatrixView lines = column_major(a, 4, 2), responses = row_major(b, 4, 2);

  LstsqOptions options;
  options.weights = column(keep, 4);
  const LstsqResult fit = lstsq(lines, responses, options);
  check(near(fit.x[0], 1) && near(fit.x[1], 0) && near(fit.x[2], 2) && near(fit.x[3], 1),
        "x is row-major");
  check(fit.rank == 2 && near(fit.rss[0], 0), "rank and rss");

  check_throws<std::invalid_argument>([&] { lstsq(lines, responses); }, "NaN");
  check_throws<std::invalid_argument>([&] { lstsq(lines, column(b, 3)); }, "row counts");
  check_throws<std::invalid_argument>([&] { lstsq(column<double>(nullptr, 4), column(b, 4)); },
                                      "null data");
  check_throws<std::invalid_argument>([&] { set_num_threads(0); }, "no threads");

  // z = 1 + 2 u + 3 v on a grid whose coordinates are never written out.
  const double axis[] = {0, 1, 2}, z[] = {1, 3, 5, 4, 6, 8}, point[] = {10, 100};
  const GridView u(column(axis, 3), {2}, {0}), v(strided(axis, 3, 1, 0, 0), {2}, {sizeof(double)});
  const LinearModel plane = polyfit({{u, v}, column(z, 6), std::nullopt}, {1, {}});
  double value = 0;
  predict(plane, {row_major(point, 1, 2)}, &value);
  check(near(plane.coefficients[2], 3) && near(value / 321, 1), "polyfit on a grid");
  check(near(ols({{u, v}, column(z, 6), std::nullopt}).coefficients[1], 2), "ols");
  check_throws<TooFewPoints>([&] { polyfit({{u}, column(z, 6), std::nullopt}, {3, {}}); },
                             "degree");

  const double times[] = {0, 1, 2, 3, 4, 5, 6}, readings[] = {1, 3, 5, 70, 9, 11, 13};
  double trust[7];
  RobustOutputs outputs;
  outputs.weights = trust;
  const RobustModel robust =
      robust_fit({{column(times, 7)}, column(readings, 7), std::nullopt}, true, {}, outputs);
  check(near(robust.coefficients[1], 2) && trust[3] == 0 && trust[4] == 1, "robust_fit");

  const double source[] = {0.5, 0, 1.5, 0, 0.5, 1}, target[] = {0, 0, 1, 0, 0, 1};
  MappingOptions affine;
  affine.degree = 1;
  const Mapping shift =
      fit_mapping(row_major(source, 3, 2), row_major(target, 3, 2), affine).mapping;
  const unsigned char picture[] = {10, 20, 40};
  unsigned char warped[3];
  warp(interleaved(picture, 1, 3), shift, interleaved(warped, 1, 3));
  check(warped[0] == 15 && warped[1] == 30 && warped[2] == 0, "warp");
  check(covering_grid(shift, 1, 3).width == 3, "covering_grid");

  const double cloud[] = {0, 0, 3, 4, 6, 8, 9, NAN};
  check(near(pca(row_major(cloud, 3, 2)).components[1], 0.8), "pca");
  check(std::abs(als(row_major(cloud, 4, 2), 1).subspace.components[1] - 0.8) < 1e-6, "als");

  const double heights[] = {0, 5, 10};
  const LatentModel latent = latent_fit(row_major(cloud, 3, 2), column(heights, 3));
  check(latent.components() == 1 && near(slopes(latent, 1)[1], 0.8), "latent_fit");

  Accumulator chunks, rest;
  update(chunks, {{row_major(cloud, 1, 2)}, column(heights, 1), std::nullopt});
  update(rest, {{row_major(cloud + 2, 2, 2)}, column(heights + 1, 2), std::nullopt});
  merge(chunks, rest);
  check(near(pca(chunks).components[1], 0.8) && near(slopes(latent_fit(chunks), 1)[1], 0.8) &&
            ols(chunks).rank == 2,
        "Accumulator");
  chunks.rows.pop_back();
  check_throws<std::invalid_argument>([&] { require_valid(chunks); }, "require_valid");

  double fading[7];
  for (int i = 0; i < 7; ++i) fading[i] = 3 * std::exp(-0.5 * times[i]);
  Formula decay(7, 2);
  decay.set_result(decay.parameter(0) * exp(-decay.parameter(1) * decay.column(column(times, 7))));
  CurveFunction called;
  called.rows = 7, called.parameters = 2;
  called.values = [&](const double* p, double* out) { evaluate(decay, p, 1, out); };
  for (const CurveModel& model : {CurveModel(decay), CurveModel(called)}) {
    const CurveFit curve = curve_fit(model, column(fading, 7));
    check(curve.status[0] == CurveStatus::kConverged && near(curve.values[1], 0.5), "curve_fit");
  }
  check_throws<std::invalid_argument>([&] { curve_fit(Formula(7, 1), column(fading, 7)); },
                                      "a formula without a result");

  const double one = 1;
  const MatrixView endless = strided(&one, Index{1} << 50, 1, 0, 0);
  {
    const CancellationScope scope([] { return true; });
    check_throws<Cancelled>([&] { lstsq(endless, endless); }, "cancellation");
  }
  check(lstsq(lines, responses, options).x == fit.x, "works after cancellation");
  return failures;
}
