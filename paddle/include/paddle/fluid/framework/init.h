#pragma once

// The path of this header until mid-2018.
#include "paddle/fluid/platform/init.h"
