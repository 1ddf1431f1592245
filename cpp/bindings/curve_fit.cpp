#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// By the names that NumPy and SciPy have for them.
constexpr std::pair<const char*, Operation> kOperations[] = {
    {"negative", Operation::kNegate},   {"absolute", Operation::kAbs},
    {"sqrt", Operation::kSqrt},         {"cbrt", Operation::kCbrt},
    {"exp", Operation::kExp},           {"expm1", Operation::kExpm1},
    {"log", Operation::kLog},           {"log1p", Operation::kLog1p},
    {"sin", Operation::kSin},           {"cos", Operation::kCos},
    {"tan", Operation::kTan},           {"arcsin", Operation::kAsin},
    {"arccos", Operation::kAcos},       {"arctan", Operation::kAtan},
    {"sinh", Operation::kSinh},         {"cosh", Operation::kCosh},
    {"tanh", Operation::kTanh},         {"arcsinh", Operation::kAsinh},
    {"erf", Operation::kErf},           {"erfc", Operation::kErfc},
    {"floor", Operation::kFloor},       {"add", Operation::kAdd},
    {"subtract", Operation::kSubtract}, {"multiply", Operation::kMultiply},
    {"divide", Operation::kDivide},     {"less", Operation::kLess},
    {"less_equal", Operation::kAtMost}, {"arctan2", Operation::kAtan2},
    {"power", Operation::kPower},       {"where", Operation::kSelect}};

// A formula, with the arrays that it refers to.
struct Record {
  Formula formula;
  py::list arrays;

  // The first steps are the parameters. Each later one is a number, an array, or the number of an
  // operation and those of its operands.
  Record(Index rows, int parameters, const py::list& steps, std::size_t result)
      : formula(rows, parameters) {
    std::vector<Term> terms;
    for (int j = 0; j < parameters; ++j) terms.push_back(formula.parameter(j));
    for (const py::handle step : steps) {
      if (py::isinstance<py::float_>(step)) {
        terms.push_back(formula.constant(step.cast<double>()));
      } else if (py::isinstance<py::tuple>(step)) {
        const auto entries = py::reinterpret_borrow<py::tuple>(step);
        const auto operand = [&](std::size_t k) {
          return k < entries.size() ? terms.at(entries[k].cast<std::size_t>()) : Term();
        };
        const auto operation = static_cast<Operation>(entries[0].cast<int>());
        terms.push_back(formula.apply(operation, operand(1), operand(2), operand(3)));
      } else {
        terms.push_back(formula.column(grid_view(step, 1).line));
        arrays.append(step);
      }
    }
    formula.set_result(terms.at(result));
  }
};

// `call` takes the parameters and returns rows x cols numbers.
std::function<void(const double*, double*)> caller(py::object call, Index rows, int parameters,
                                                   Index cols) {
  return [=](const double* at, double* out) {
    const py::object result = call(py::array_t<double>(parameters, at));
    const MatrixView view = grid_view(result, 1).line;
    if (view.rows != rows || view.cols != cols) throw py::value_error("wrong shape from the model");
    if (view.scalar == Scalar::kFloat64 && !view.byte_swapped && cols == 1 &&
        view.row_stride == 8) {
      std::memcpy(out, view.data, rows * sizeof(double));
    } else {
      const auto values = py::array_t<double, py::array::f_style | py::array::forcecast>(result);
      std::copy_n(values.data(), rows * cols, out);
    }
  };
}

// `model` is a Record, or (rows, parameters, values, slopes, precision). The latter keeps the GIL.
template <class Use>
void with_model(const py::object& model, double passes, Use use) {
  if (py::isinstance<Record>(model)) {
    const Formula& formula = model.cast<const Record&>().formula;
    const double steps = static_cast<double>(formula.steps().size());
    return run_unlocked(passes * steps * static_cast<double>(formula.rows()),
                        [&] { use(formula); });
  }
  const auto [rows, parameters, values, slopes, precision] =
      model.cast<std::tuple<Index, int, py::object, py::object, double>>();
  CurveFunction function{rows, parameters, caller(values, rows, parameters, 1), {}, precision};
  if (!slopes.is_none()) function.slopes = caller(slopes, rows, parameters, parameters);
  run_locked([&] { use(function); });
}

// Returns the fields of CurveFit in their order, then the fitted values, residuals and weights.
py::tuple fit_curves(const py::object& model, const py::array& y, const py::object& start,
                     const py::object& weights, std::vector<double> lower,
                     std::vector<double> upper, std::optional<int> loss,
                     std::optional<double> cutoff, std::optional<int> starts, int max_iterations,
                     std::uint64_t seed, bool omit, std::vector<std::array<double, 2>> ranges) {
  const auto view_of = [](const py::object& array) {
    return array.is_none() ? std::nullopt : std::optional(grid_view(array, 1).line);
  };
  const CurveOptions options{view_of(start),
                             std::move(lower),
                             std::move(upper),
                             view_of(weights),
                             loss ? std::optional(static_cast<Loss>(*loss)) : std::nullopt,
                             cutoff,
                             starts,
                             max_iterations,
                             seed,
                             omit,
                             std::move(ranges)};
  const GridView curves = grid_view(y, 1);
  const auto cols = y.ndim() > 1 ? std::optional(curves.cols()) : std::nullopt;
  auto fitted = per_row_array(curves, cols), residuals = per_row_array(curves, cols);
  std::optional<py::array_t<double>> robust;
  if (loss) robust = per_row_array(curves, cols);
  const CurveOutputs outputs{{fitted.mutable_data(), residuals.mutable_data()},
                             robust ? robust->mutable_data() : nullptr};
  CurveFit fit;
  const double passes = options.start && !starts && max_iterations <= 10000 ? 100 : 1e5;
  with_model(model, passes * static_cast<double>(curves.cols()), [&](const CurveModel& inner) {
    fit = curve_fit(inner, curves.line, options, outputs);
  });

  // One array of whole numbers and one of reals cost less than one for each field.
  const Index p = fit.parameters, q = fit.curves;
  py::array_t<Index> counts({4 + p, q});
  py::array_t<double> reals({1 + p, q});
  for (Index j = 0; j < q; ++j) {
    Index* count = counts.mutable_data() + j;
    double* real = reals.mutable_data() + j;
    count[0] = static_cast<Index>(fit.status[j]), count[q] = fit.iterations[j];
    count[2 * q] = fit.observations[j], count[3 * q] = fit.ranks[j];
    real[0] = fit.scales[j];
    for (Index k = 0; k < p; ++k)
      count[(4 + k) * q] = fit.inseparable[j * p + k], real[(1 + k) * q] = fit.values[j * p + k];
  }
  const bool is_sound =
      std::all_of(fit.status.begin(), fit.status.end(),
                  [](CurveStatus status) { return status == CurveStatus::kConverged; }) &&
      std::count(fit.inseparable.begin(), fit.inseparable.end(), 2) == 0 &&
      std::count(fit.scales.begin(), fit.scales.end(), 0) == 0;
  return py::make_tuple(counts, reals, to_array(fit.roots), fit.outlier_weight, fitted, residuals,
                        robust, is_sound);
}

}  // namespace

void bind_curve_fit(py::module_& module) {
  py::dict codes;
  for (const auto& [name, operation] : kOperations) codes[name] = static_cast<int>(operation);
  module.attr("OPERATIONS") = codes;
  module.attr("MOST_FORMULA_STEPS") = kMostFormulaSteps;
  module.attr("MOST_CURVE_PARAMETERS") = kMostCurveParameters;
  py::class_<Record>(module, "Record")
      .def(py::init<Index, int, const py::list&, std::size_t>())
      .def_property_readonly("size", [](const Record& self) { return self.formula.steps().size(); })
      .def("reproduces",
           [](const Record& self, const Doubles& parameters, const py::array& values) {
             if (parameters.size() != self.formula.parameters())
               throw py::value_error("wrong number of parameters");
             const MatrixView expected = grid_view(values, 1).line;
             bool agrees = false;
             run_unlocked(20 * static_cast<double>(expected.rows),
                          [&] { agrees = reproduces(self.formula, parameters.data(), expected); });
             return agrees;
           });
  module.def("curve_fit", fit_curves);
  module.def("curve_errors", [](const py::object& model, Index rows, Index curves,
                                std::vector<double> values, std::vector<int> inseparable,
                                const Doubles& roots, std::vector<double> lower,
                                std::vector<double> upper) {
    CurveFit fit;
    fit.curves = curves, fit.values = std::move(values), fit.inseparable = std::move(inseparable);
    fit.lower = std::move(lower), fit.upper = std::move(upper);
    fit.roots.assign(roots.data(), roots.data() + roots.size());
    py::array_t<double, py::array::f_style> errors({rows, curves});
    double* out = errors.mutable_data();
    with_model(model, static_cast<double>(fit.values.size()), [&](const CurveModel& inner) {
      if (inner.rows() != rows) throw std::invalid_argument("the model has other rows");
      prediction_errors(inner, fit, out);
    });
    return errors;
  });
}

}  // namespace lsqcore::bindings
