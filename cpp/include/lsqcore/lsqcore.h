// The whole public API.
#pragma once
#include "lsqcore/lstsq.h"
#include "lsqcore/runtime.h"
#include "lsqcore/views.h"
