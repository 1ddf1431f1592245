#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

struct MappingFields {
  template <class Model, class Visit>
  void operator()(Model& mapping, Visit visit) const {
    LinearFields()(mapping.polynomial, visit);
    visit("first_centre", mapping.first_centre);
    visit("anchors", mapping.anchors);
  }
};

MatrixView pairs_view(const py::array& points) { return grid_view(points, 1).line; }

// The axes are rows, columns and channels.
template <class Pointer>
Image<Pointer> image_view(const py::array& array, Pointer data) {
  if (array.ndim() != 3) throw py::value_error("an image must have three axes");
  const MatrixView type = matrix_view(array);
  return {data,
          array.shape(0),
          array.shape(1),
          array.shape(2),
          array.strides(0),
          array.strides(1),
          array.strides(2),
          type.scalar,
          type.byte_swapped};
}

py::tuple run_fit(const py::array& source, const py::array& target,
                  const std::optional<py::array>& weights, std::optional<int> degree,
                  std::optional<bool> y_up, std::optional<int> loss, std::uint64_t seed,
                  double first_centre) {
  MappingOptions options{degree.value_or(1), !degree, y_up,        std::nullopt,
                         std::nullopt,       seed,    first_centre};
  if (weights) options.weights = pairs_view(*weights);
  if (loss) options.loss = static_cast<Loss>(*loss);
  const MatrixView from = pairs_view(source), to = pairs_view(target);
  MappingFit fit;
  run_unlocked((loss ? 200 : 1) * work_of({to}, term_bound({to}, options.degree), 2),
               [&] { fit = fit_mapping(from, to, options); });
  return py::make_tuple(std::move(fit.mapping), to_array(fit.residuals), to_array(fit.loo_errors),
                        to_array(fit.robust_weights), to_array(fit.outliers), fit.converged,
                        fit.folds);
}

template <class Apply>
py::array_t<double> map_points(const Mapping& mapping, const py::array& points, Apply apply) {
  const MatrixView view = pairs_view(points);
  auto out = per_row_array(view, 2);
  double* data = out.mutable_data();
  run_unlocked(work_of({view}, static_cast<double>(mapping.polynomial.basis.terms()), 2),
               [&] { apply(view, data); });
  return out;
}

bool run_warp(const Mapping& mapping, const py::array& image, py::array& out, int taps, int border,
              std::optional<double> nodata, std::optional<double> fill, bool antialias,
              std::optional<Geotransform> geotransform) {
  const ImageView from = image_view(image, image.data());
  const OutputImage to = image_view(out, out.mutable_data());
  const WarpOptions options{static_cast<Interpolation>(taps),
                            static_cast<Border>(border),
                            nodata,
                            fill,
                            antialias,
                            geotransform};
  bool folds = false;
  run_unlocked(HUGE_VAL, [&] { folds = warp(from, mapping, to, options); });
  return folds;
}

}  // namespace

void bind_warp(py::module_& module) {
  py::class_<Mapping> mapping(module, "Mapping");
  make_picklable(mapping, MappingFields());
  mapping
      .def("to_source",
           [](const Mapping& self, const py::array& points) {
             return map_points(self, points, [&](const MatrixView& view, double* out) {
               to_source(self, view, out);
             });
           })
      .def("to_target",
           [](const Mapping& self, const py::array& points) {
             return map_points(self, points, [&](const MatrixView& view, double* out) {
               to_target(self, view, out);
             });
           })
      .def("warp", &run_warp)
      .def("covering_grid",
           [](const Mapping& self, Index height, Index width,
              std::optional<std::array<double, 2>> resolution,
              std::optional<std::array<double, 4>> bounds, std::optional<double> max_pixels) {
             TargetGrid grid;
             run_unlocked(HUGE_VAL, [&] {
               grid = covering_grid(self, height, width, {resolution, bounds, max_pixels});
             });
             return py::make_tuple(py::make_tuple(grid.height, grid.width), grid.geotransform,
                                   grid.folds);
           });
  module.def("fit_mapping", &run_fit);
}

}  // namespace lsqcore::bindings
