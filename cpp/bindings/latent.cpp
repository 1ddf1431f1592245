#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

struct LatentFields {
  template <class Model, class Visit>
  void operator()(Model& model, Visit visit) const {
    visit("samples", model.samples);
    visit("x_mean", model.x_mean);
    visit("x_scale", model.x_scale);
    visit("y_mean", model.y_mean);
    visit("y_scale", model.y_scale);
    visit("x_norms", model.x_norms);
    visit("y_norms", model.y_norms);
    visit("weights", model.weights);
    visit("rotations", model.rotations);
    visit("x_loadings", model.x_loadings);
    visit("y_loadings", model.y_loadings);
    visit("score_norms", model.score_norms);
    visit("residual_norms", model.residual_norms);
  }
};

MatrixView table_view(const py::array& table) { return grid_view(table, 1).line; }
double work_on(const MatrixView& x, Index columns) {
  return 8 * static_cast<double>(x.rows * x.cols) * static_cast<double>(columns + 4);
}
Missing missing_of(bool allows_nan) { return allows_nan ? Missing::kGiveNan : Missing::kThrow; }

void bind_model(py::module_& module) {
  py::class_<LatentModel> model(module, "LatentModel");
  make_picklable(model, LatentFields());
  expose(model, "samples", &LatentModel::samples);
  expose(model, "x_mean", &LatentModel::x_mean);
  expose(model, "x_scale", &LatentModel::x_scale);
  expose(model, "y_mean", &LatentModel::y_mean);
  expose(model, "y_scale", &LatentModel::y_scale);
  expose(model, "x_norms", &LatentModel::x_norms);
  expose(model, "y_norms", &LatentModel::y_norms);
  expose(model, "weights", &LatentModel::weights);
  expose(model, "rotations", &LatentModel::rotations);
  expose(model, "x_loadings", &LatentModel::x_loadings);
  expose(model, "y_loadings", &LatentModel::y_loadings);
  expose(model, "score_norms", &LatentModel::score_norms);
  expose(model, "residual_norms", &LatentModel::residual_norms);
  model.def("keep_components", &keep_components);
  model.def("slopes",
            [](const LatentModel& self, Index count) { return to_array(slopes(self, count)); });
  model.def("predict",
            [](const LatentModel& self, const py::array& x, Index count, bool allows_nan) {
              const MatrixView view = table_view(x);
              auto out = per_row_array(view, self.responses());
              double* data = out.mutable_data();
              run_unlocked(work_on(view, self.responses()),
                           [&] { predict(self, view, count, data, missing_of(allows_nan)); });
              return out;
            });
  model.def("transform", [](const LatentModel& self, const py::array& x, Index count,
                            bool allows_nan, bool with_distances) {
    const MatrixView view = table_view(x);
    auto scores = per_row_array(view, std::clamp<Index>(count, 0, self.components()));
    py::array_t<double> distances(with_distances ? view.rows : 0);
    double *to_scores = scores.mutable_data(),
           *to_distances = with_distances ? distances.mutable_data() : nullptr;
    run_unlocked(work_on(view, count), [&] {
      transform(self, view, count, to_scores, to_distances, missing_of(allows_nan));
    });
    return py::make_tuple(scores, distances);
  });
}

}  // namespace

void bind_latent(py::module_& module) {
  bind_model(module);
  module.def(
      "latent_fit", [](const py::array& x, const py::array& y, const LatentSettings& settings) {
        const MatrixView from = table_view(x), to = table_view(y);
        const LatentOptions options = latent_options(settings);
        LatentModel model;
        auto scores = std::make_unique<std::vector<double>>();
        run_unlocked(work_on(from, options.components + to.cols),
                     [&] { model = latent_fit(from, to, options, scores.get()); });
        const Index count = model.components();
        const double* data = scores->data();
        const py::capsule owner(scores.get(),
                                [](void* held) { delete static_cast<std::vector<double>*>(held); });
        static_cast<void>(scores.release());
        return py::make_tuple(std::move(model), py::array_t<double, py::array::f_style>(
                                                    {from.rows, count}, data, owner));
      });
  module.def("cross_validate", [](const py::array& x, const py::array& y,
                                  const py::array_t<Index, py::array::c_style>& folds,
                                  const LatentSettings& settings, bool with_x_errors) {
    const MatrixView from = table_view(x), to = table_view(y);
    const std::vector<Index> numbers(folds.data(), folds.data() + folds.size());
    CrossValidation result;
    run_unlocked(HUGE_VAL, [&] {
      result = cross_validate(from, to, numbers, latent_options(settings), with_x_errors);
    });
    return py::make_tuple(std::move(result.model), to_array(result.predictions),
                          to_array(result.x_errors));
  });
}

}  // namespace lsqcore::bindings
