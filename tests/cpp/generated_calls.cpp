// Hostile calls of the C++ API, to run under sanitizers: generated_calls COUNT [FIRST_SEED].
//
// Every array has exactly its own size on the heap, so that reading past it is noticed. Each call
// must throw a documented exception, or give an answer that passes a cheap check.
#include <lsqcore/lsqcore.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <random>

namespace {

using namespace lsqcore;

struct Failure {
  const char* what;
};

void require(bool holds, const char* what) {
  if (!holds) throw Failure{what};
}

bool all_finite(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); });
}

class Maker {
 public:
  explicit Maker(long seed) : engine_(seed) {}

  Index below(Index count) { return static_cast<Index>(engine_() % count); }
  bool chance(double probability) { return uniform() < probability; }
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(static_cast<Index>(options.size()))];
  }
  Index size(Index most) { return chance(0.1) ? pick<Index>({0, 1, 2, 16, 33}) : 1 + below(most); }
  int count(int most) {
    return chance(0.1) ? pick({0, -1, 40, 1001, 2147483647}) : 1 + static_cast<int>(below(most));
  }
  double wild() { return pick<double>({0, -1, 1e-320, 1e-160, 1e17, 1e160, 1e308, NAN, HUGE_VAL}); }
  Loss loss() { return pick({Loss::kBiweight, Loss::kHuber, Loss::kCauchy}); }

  MatrixView matrix(Index rows, Index cols, bool is_positive = false) {
    const double unit = chance(0.1) ? wild() : 1, shift = chance(0.1) ? wild() : 0;
    const Index spoilt = chance(0.1) ? below(rows * cols + 1) : -1;
    const Index period = chance(0.15) ? 1 + below(3) : rows * cols + 1;  // Repeats, or a constant.
    std::vector<double> values(rows * cols);
    for (Index k = 0; k < rows * cols; ++k) {
      values[k] = k == spoilt   ? wild()
                  : k >= period ? values[k - period]
                                : shift + unit * (uniform() - 0.4);
      if (is_positive) values[k] = std::abs(values[k]);
    }
    if (chance(0.7)) return laid_out<double>(values, rows, cols);
    for (double& value : values) value = std::abs(value) < 1 ? 100 * std::abs(value) : 0;
    return chance(0.5) ? laid_out<float>(values, rows, cols)
                       : laid_out<unsigned char>(values, rows, cols);
  }
  std::optional<MatrixView> weights(Index rows) {
    return chance(0.3) ? std::optional(matrix(rows, 1, true)) : std::nullopt;
  }
  Observations observations(Index most_columns) {
    const Index n = size(70);
    return {{matrix(n, size(most_columns))}, matrix(chance(0.02) ? n + 1 : n, size(3)), weights(n)};
  }
  double* room(Index count) { return outputs_.emplace_back(count).data(); }

 private:
  template <class T>
  MatrixView laid_out(const std::vector<double>& values, Index rows, Index cols) {
    const Index step = sizeof(T) * pick({1, 1, 1, 3}), skip = chance(0.1);
    char* first =
        memory_.emplace_back(skip + std::max<Index>(rows * cols - 1, 0) * step + sizeof(T)).data() +
        skip;
    const bool by_rows = chance(0.5);
    Index down = by_rows ? cols * step : step, across = by_rows ? step : rows * step;
    if (chance(0.15) && rows * cols > 0) first += (rows - 1) * down, down = -down;
    if (chance(0.1) && rows * cols > 0) first += (cols - 1) * across, across = -across;
    for (Index k = 0; k < rows * cols; ++k) {
      const auto value = static_cast<T>(values[k]);
      std::memcpy(first + k / cols * down + k % cols * across, &value, sizeof(T));
    }
    return {first, rows, cols, down, across, scalar_of<T>(), false};
  }

  std::mt19937_64 engine_;
  std::deque<std::vector<char>> memory_;
  std::deque<std::vector<double>> outputs_;
};

void call_lstsq(Maker& m) {
  const Index n = m.size(60);
  const LstsqResult fit =
      lstsq(m.matrix(n, m.size(30)), m.matrix(n, m.size(3)),
            {m.weights(n), m.chance(0.1) ? std::optional(m.wild()) : std::nullopt});
  require(all_finite(fit.x) && fit.rank <= n, "lstsq");
}

template <class Model>
void use_regression(Maker& m, const Model& model, const Observations& data) {
  require_valid(model);
  standard_errors(model);
  const Index rows = m.size(40);
  const Points x{m.matrix(rows, data.x[0].cols())};
  predict(model, x, m.room(rows * model.responses), Missing::kGiveNan);
  leverage(model, x, m.room(rows * (std::is_same_v<Model, LinearModel> ? 1 : model.responses)));
}

void call_linear(Maker& m) {
  const bool is_polynomial = m.chance(0.5);
  const Observations data = m.observations(is_polynomial ? 2 : 12);
  const Index cells = data.y.rows() * data.y.cols();
  const RowOutputs outputs{m.room(cells), m.room(cells)};
  if (is_polynomial && m.chance(0.2)) return void(degree_table(data, {m.count(5), {}}));
  const LinearModel model =
      is_polynomial ? polyfit(data, {m.count(4), {}}, outputs) : ols(data, m.chance(0.8), outputs);
  require(is_polynomial || all_finite(model.coefficients), "ols");
  use_regression(m, model, data);
}

void call_robust(Maker& m) {
  const Observations data = m.observations(3);
  RobustOptions options;
  options.loss = m.loss(), options.omit_gaps = m.chance(0.3),
  options.max_iterations = m.count(60) % 100;
  options.method = m.pick({RobustMethod::kM, RobustMethod::kM, RobustMethod::kMm});
  if (m.chance(0.2)) options.cutoff = m.chance(0.5) ? m.wild() : 0.3;
  use_regression(m,
                 m.chance(0.6) ? robust_fit(data, m.chance(0.8), options)
                               : robust_polyfit(data, {m.count(2), {}}, options),
                 data);
}

// A random formula.
void call_curve_fit(Maker& m) {
  const Index n = m.size(50), q = m.size(2);
  const int p = m.count(3) % 50;
  Formula formula(n, p);
  std::vector<Term> terms{formula.column(m.matrix(n, 1)),
                          formula.constant(m.chance(0.2) ? m.wild() : 2)};
  for (int j = 0; j < p; ++j) terms.push_back(formula.parameter(j));
  const auto any = [&] { return terms[m.below(static_cast<Index>(terms.size()))]; };
  for (Index steps = m.size(8); steps > 0; --steps) {
    const auto rare =
        static_cast<Operation>(3 + m.below(static_cast<Index>(Operation::kSelect) - 2));
    terms.push_back(
        apply(m.pick({Operation::kAdd, Operation::kMultiply, rare}), terms.back(), any(), any()));
  }
  formula.set_result(terms.back());
  CurveFunction function{
      n, p, [&](const double* at, double* out) { evaluate(formula, at, 1, out); }, {}};
  const CurveModel model = m.chance(0.8) ? CurveModel(formula) : CurveModel(function);
  CurveOptions options;
  if (m.chance(0.8) && p >= 0) options.start = m.matrix(p, 1);
  if (m.chance(0.2) && p >= 0)
    options.lower.assign(p, -m.wild()), options.upper.assign(p, m.wild());
  if (m.chance(0.3)) options.loss = m.loss();
  options.weights = m.weights(n), options.starts = m.pick({1, 1, 2}), options.max_iterations = 20;
  const CurveFit fit =
      curve_fit(model, m.matrix(n, q), options, {{m.room(n * q), m.room(n * q)}, m.room(n * q)});
  for (Index k = 0; k < p * q; ++k)
    require(fit.status[k / p] != CurveStatus::kConverged || std::isfinite(fit.values[k]),
            "curve_fit");
  prediction_errors(model, fit, m.room(n * q));
}

void call_subspace(Maker& m) {
  const MatrixView x = m.matrix(m.size(60), m.size(25));
  AlsOptions options;
  options.max_iterations = 10, options.centre = m.chance(0.8);
  const Subspace subspace =
      m.chance(0.3) ? als(x, m.count(3), options).subspace
                    : pca(x, {m.count(4), m.chance(0.3), {std::nullopt, m.chance(0.5)}});
  require_valid(subspace);
  require(all_finite(subspace.components), "pca");
  transform(subspace, x, subspace.axes(), {std::nullopt, true}, m.room(x.rows * subspace.axes()),
            m.room(x.rows));
  inverse_transform(subspace, m.matrix(5, m.size(2)), m.room(5 * x.cols));
}

void call_latent(Maker& m) {
  const Index n = m.size(50);
  const MatrixView x = m.matrix(n, m.size(25)), y = m.matrix(n, m.size(3));
  const LatentOptions options{
      m.pick({LatentMethod::kNipals, LatentMethod::kSimpls, LatentMethod::kPrincipal}), m.count(4),
      m.chance(0.1) ? m.wild() : 2, m.chance(0.3), m.chance(0.3)};
  std::vector<Index> folds(n);
  for (Index& fold : folds) fold = m.below(5) - 1;
  const LatentModel model = m.chance(0.3)
                                ? cross_validate(x, y, folds, options, m.chance(0.5)).model
                                : latent_fit(x, y, options);
  require_valid(model);
  require(all_finite(model.weights), "latent_fit");
  predict(model, x, m.below(model.components() + 2), m.room(n * y.cols));
}

void call_accumulator(Maker& m) {
  const Index p = m.size(12), q = m.size(2);
  Accumulator total;
  for (Index chunks = m.size(3); chunks > 0; --chunks) {
    const Index n = m.size(20);
    update(total, {{m.matrix(n, p)}, m.matrix(n, q), m.weights(n)});
  }
  if (m.chance(0.1)) merge(total, total);
  if (m.chance(0.1)) total = with_response(total, m.below(3));
  require_valid(total);
  if (m.chance(0.4)) return require_valid(ols(total, m.chance(0.8)));
  m.chance(0.5) ? require_valid(pca(total, m.count(3), m.chance(0.3)))
                : require_valid(latent_fit(total));
}

template <class Pixel>
void warp_with(Maker& m, const Mapping& mapping) {
  const Index height = m.size(30), width = m.size(70), channels = m.size(4), rows = m.size(30),
              cols = m.size(70);
  const std::vector<Pixel> picture(height * width * channels, 7);
  std::vector<Pixel> out(rows * cols * channels);
  WarpOptions options;
  options.interpolation = static_cast<Interpolation>(m.pick({1, 2, 4, 6}));
  options.border = static_cast<Border>(m.below(3));
  options.fill = 7;
  if (m.chance(0.3)) options.nodata = 3;
  if (m.chance(0.8))
    options.geotransform = Geotransform{0, m.chance(0.1) ? m.wild() : 0.03, 0, 0, 0, 0.03};
  warp(interleaved(picture.data(), height, width, channels), mapping,
       interleaved(out.data(), rows, cols, channels), options);
  require(std::all_of(out.begin(), out.end(), [](Pixel v) { return std::abs(v - 7.0) < 1e-3; }),
          "a constant picture stays constant");
  if (m.chance(0.03)) covering_grid(mapping, height, width);
}

void call_warp(Maker& m) {
  const Index n = m.size(25);
  MappingOptions options;
  options.degree = m.count(2), options.similarity = m.chance(0.2), options.weights = m.weights(n);
  if (m.chance(0.2)) options.loss = m.loss();
  const Mapping mapping = fit_mapping(m.matrix(n, 2), m.matrix(n, 2), options).mapping;
  require_valid(mapping);
  to_target(mapping, m.matrix(3, 2), m.room(6), Missing::kGiveNan);
  m.pick<void (*)(Maker&, const Mapping&)>({warp_with<unsigned char>, warp_with<short>,
                                            warp_with<float>, warp_with<double>})(m, mapping);
}

}  // namespace

int main(int count, char** arguments) {
  const auto calls = {call_lstsq,    call_linear, call_robust,      call_curve_fit,
                      call_subspace, call_latent, call_accumulator, call_warp};
  const long total = count > 1 ? std::atol(arguments[1]) : 1000,
             first = count > 2 ? std::atol(arguments[2]) : 0;
  long refused = 0, failed = 0;
  for (long seed = first; seed < first + total; ++seed) {
    std::fprintf(stderr, "%ld\r", seed);  // After a crash, the last one is the cause.
    try {
      Maker maker(seed);
      calls.begin()[seed % calls.size()](maker);
    } catch (const std::invalid_argument& error) {
      ++refused;
      if (std::strstr(error.what(), "do not agree") != nullptr)
        ++failed, std::printf("seed %ld: %s\n", seed, error.what());
    } catch (const std::range_error&) {
      ++refused;
    } catch (const Failure& failure) {
      ++failed, std::printf("seed %ld: %s\n", seed, failure.what);
    }
  }
  std::printf("%ld calls: %ld refused, %ld wrong\n", total, refused, failed);
  return failed > 0;
}
