// Fits a line through three points, with no Python and no Eigen in sight.
#include <lsqcore/lsqcore.h>
#include <cstdio>

int main() {
  const float a[] = {1, 0, 1, 1, 1, 2};
  const double b[] = {1, 3, 5};
  const lsqcore::LstsqResult fit =
      lsqcore::lstsq(lsqcore::row_major(a, 3, 2), lsqcore::column(b, 3));
  std::printf("y = %g + %g t\n", fit.x[0], fit.x[1]);
}
