// The public latent fit, and what a fitted model gives.
#include "src/bad_values.h"
#include "src/components.h"
#include "src/model_checks.h"
#include "src/sample_scores.h"

namespace lsqcore {
namespace {

void require_count(const LatentModel& model, Index count) {
  if (count >= 0 && count <= model.components()) return;
  throw std::invalid_argument("k must be from 0 to " + std::to_string(model.components()) +
                              ", as fitted, got " + std::to_string(count));
}

Eigen::Map<const Matrix> first_columns(const std::vector<double>& values, Index rows, Index count) {
  return {values.data(), rows, count};
}

}  // namespace

LatentModel latent_fit(const MatrixView& x, const MatrixView& y, const LatentOptions& options,
                       std::vector<double>* scores) {
  const LatentData data(x, y, options);
  std::optional<Panel> factor =
      data.factor_all(fit_passes(data, options) + copy_passes(data.size() * data.width()));
  const bool compresses = factor.has_value();
  Components components(data.p, data.rounding, options);
  components.fit(compresses ? std::move(*factor) : data.gather_all(), 0, 0,
                 compresses || !data.units.isOnes(0) ? nullptr : &x);
  LatentModel model = components.model(data, data.size());
  if (scores == nullptr) return model;
  const Index count = model.components();
  scores->reserve(x.rows * count);
  prefer_huge_pages(scores->data(), x.rows * count * 8);
  scores->resize(x.rows * count);
  if (compresses) {
    transform(model, x, count, scores->data());
  } else {
    Eigen::Map<Matrix>(scores->data(), x.rows, count) =
        components.scores().matrix().leftCols(count) * as_vector(model.score_norms).asDiagonal();
  }
  return model;
}

void keep_components(LatentModel& model, Index count) {
  require_count(model, count);
  for (auto* values : {&model.weights, &model.rotations, &model.x_loadings})
    values->resize(count * model.variables());
  for (auto* values : {&model.y_loadings, &model.residual_norms})
    values->resize(count * model.responses());
  model.score_norms.resize(count);
}

std::vector<double> slopes(const LatentModel& model, Index count) {
  require_count(model, count);
  const Index p = model.variables(), q = model.responses();
  std::vector<double> values(p * q, 0.0);
  for (Index j = 0; j < q; ++j) {
    Eigen::Map<Vector> slope(&values[j * p], p);
    for (Index k = 0; k < count; ++k)
      slope += model.y_loadings[k * q + j] * first_columns(model.rotations, p, count).col(k);
    slope.array() *= model.y_scale[j] / as_vector(model.x_scale).array();
  }
  require_in_range(values.data(), p * q);
  return values;
}

void predict(const LatentModel& model, const MatrixView& x, Index count, double* out,
             Missing missing) {
  const GridView view(x);
  const Samples samples =
      new_samples(view, {std::nullopt, missing == Missing::kGiveNan}, model.x_mean, {});
  write_scores(samples,
               Panel(first_columns(slopes(model, count), model.variables(), model.responses())),
               Matrix(), nullptr, out, nullptr, model.y_mean.data());
}

void transform(const LatentModel& model, const MatrixView& x, Index count, double* scores,
               double* distances, Missing missing) {
  require_count(model, count);
  const GridView view(x);
  const Index p = model.variables();
  write_scores(
      new_samples(view, {std::nullopt, missing == Missing::kGiveNan}, model.x_mean, model.x_scale),
      Panel(first_columns(model.rotations, p, count)),
      distances != nullptr ? Matrix(-first_columns(model.x_loadings, p, count).transpose())
                           : Matrix(),
      nullptr, scores, distances);
}

}  // namespace lsqcore
