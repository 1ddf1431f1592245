// One response on a design, as the reweighting loop sees it.
#pragma once
#include "src/irls.h"
#include "src/weighted_factor.h"

namespace lsqcore {

struct Response {
  Sample y;      // Less its shift, and times the roots of the prior weights.
  double shift;  // Zero without a constant term.
  double size;   // A typical magnitude in `y`.
  // Whether rows 2 i and 2 i + 1 are the coordinates of one point. Both then count its distance as
  // their residual.
  bool is_paired = false;
};

class LinearIrls final : public IrlsModel, GradientSteps {
 public:
  explicit LinearIrls(const Design& design);

  // Each start leaves the residuals of its coefficients.
  void start(const Response& response, const Vector& coefficients);
  // Least squares. The weights become 1, or 0 for rows that are left out.
  void start_plainly(const Response& response, double* weights);

  const Design& design() const { return design_; }
  const Response& response() const { return response_; }
  const Vector& coefficients() const { return x_; }
  WeightedFactor& factor() { return factor_; }

  Sample residuals() const override {
    return {response_.is_paired ? distances_.data() : r_.data(), design_.rows(), response_.y.count};
  }
  GradientSteps* shortcuts() override { return this; }
  double rounding() const override;
  double refit(const double* weights, double scale) override;
  void gradient(const double* weights, double unit, Vector& out) override;
  double move(const Vector& step, double unit, double scale) override;

  // For a fit that is exact on most rows. Gives those the weight 1 and the others 0.
  void weigh_exact_rows(double* weights);

 private:
  double rounding_of_terms() const;
  double subtract(const double* from, const Vector& x, double scale);

  const Design& design_;
  Response response_{};
  WeightedFactor factor_;
  Buffer r_;
  Vector x_, change_, distances_;
  std::vector<double> moves_;
};

}  // namespace lsqcore
