#pragma once

#include "paddle_analysis_config.h"
#include "paddle_api.h"
#include "paddle_infer.h"
