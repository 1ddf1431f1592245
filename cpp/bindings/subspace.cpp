#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

struct SubspaceFields {
  template <class Model, class Visit>
  void operator()(Model& subspace, Visit visit) const {
    visit("samples", subspace.samples);
    visit("mean", subspace.mean);
    visit("scale", subspace.scale);
    visit("deviations", subspace.deviations);
    visit("components", subspace.components);
    visit("axis_deviations", subspace.axis_deviations);
    visit("residual_deviation", subspace.residual_deviation);
    visit("ridges", subspace.ridges);
  }
};

// The last axis holds the variables.
GridView table_view(const py::array& x) { return grid_view(x, x.ndim() - 1); }

double work_on(const GridView& x, Index axes) {
  return work_of({x}, static_cast<double>(x.cols()), axes);
}

py::tuple run_transform(const Subspace& self, const py::array& x, Index axes,
                        std::optional<double> nodata, bool nan, bool with_distances) {
  const GridView view = table_view(x);
  auto scores = per_row_array(view, std::clamp<Index>(axes, 0, self.axes()));
  auto distances = with_distances ? per_row_array(view, std::nullopt) : py::array_t<double>(0);
  double *to_scores = scores.mutable_data(),
         *to_distances = with_distances ? distances.mutable_data() : nullptr;
  run_unlocked(work_on(view, axes),
               [&] { transform(self, view, axes, {nodata, nan}, to_scores, to_distances); });
  return py::make_tuple(scores, distances);
}

py::array_t<double> run_inverse(const Subspace& self, const py::array& scores) {
  const GridView view = table_view(scores);
  auto out = per_row_array(view, self.variables());
  double* data = out.mutable_data();
  run_unlocked(work_on(view, self.variables()), [&] { inverse_transform(self, view, data); });
  return out;
}

}  // namespace

void bind_subspace(py::module_& module) {
  py::class_<Subspace> subspace(module, "Subspace");
  make_picklable(subspace, SubspaceFields());
  expose(subspace, "samples", &Subspace::samples);
  expose(subspace, "mean", &Subspace::mean);
  expose(subspace, "scale", &Subspace::scale);
  expose(subspace, "deviations", &Subspace::deviations);
  expose(subspace, "components", &Subspace::components);
  expose(subspace, "axis_deviations", &Subspace::axis_deviations);
  expose(subspace, "residual_deviation", &Subspace::residual_deviation);
  subspace.def("transform", &run_transform)
      .def("inverse_transform", &run_inverse)
      .def("keep_axes", &keep_axes);

  module.def("pca", [](const py::array& x, std::optional<Index> axes, bool standardise,
                       std::optional<double> nodata, bool nan) {
    const GridView view = table_view(x);
    Subspace result;
    run_unlocked(10 * work_on(view, 0),
                 [&] { result = pca(view, {axes, standardise, {nodata, nan}}); });
    return result;
  });
  module.def("als", [](const py::array& x, Index axes, bool centre, int max_iterations,
                       double tolerance, std::uint64_t seed, std::optional<double> nodata) {
    const GridView view = table_view(x);
    AlsFit fit;
    run_unlocked(HUGE_VAL,
                 [&] { fit = als(view, axes, {centre, max_iterations, tolerance, seed, nodata}); });
    return py::make_tuple(std::move(fit.subspace), to_array(fit.losses), fit.converged);
  });
}

}  // namespace lsqcore::bindings
