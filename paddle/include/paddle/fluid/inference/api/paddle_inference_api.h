#pragma once

// The path that programs built inside Paddle's source tree use.
#include "paddle_analysis_config.h"
#include "paddle_api.h"
