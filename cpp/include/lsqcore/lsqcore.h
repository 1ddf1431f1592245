// The whole public API.
#pragma once
#include "lsqcore/accumulator.h"
#include "lsqcore/curve_fit.h"
#include "lsqcore/distributions.h"
#include "lsqcore/latent.h"
#include "lsqcore/linear_model.h"
#include "lsqcore/lstsq.h"
#include "lsqcore/robust.h"
#include "lsqcore/runtime.h"
#include "lsqcore/subspace.h"
#include "lsqcore/validation.h"
#include "lsqcore/views.h"
#include "lsqcore/warp.h"
