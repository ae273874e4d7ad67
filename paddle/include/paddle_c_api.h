/* The zero-copy part of Paddle 1.8's C API, in libpaddle_fluid_c.so. pd_status.h tells how failures are reported. Its
 * names clash with those of pd_inference_api.h, so a program uses one or the other. */
#pragma once

/* NOLINTBEGIN(modernize-*) */
#include <stdbool.h>
#include <stddef.h>

#include "pd_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum PD_DataType { PD_FLOAT32, PD_INT32, PD_INT64, PD_UINT8, PD_UNKDTYPE } PD_DataType;

typedef struct PD_AnalysisConfig PD_AnalysisConfig;
typedef struct PD_Predictor PD_Predictor;

/* Both sizes count bytes. */
typedef struct PD_Buffer {
  void* data;
  size_t length;
  size_t capacity;
} PD_Buffer;

typedef struct PD_ZeroCopyTensor {
  PD_Buffer data;
  PD_Buffer shape; /* Of int. */
  PD_Buffer lod;   /* One level of size_t offsets. */
  PD_DataType dtype;
  char* name;
} PD_ZeroCopyTensor;

PD_ZeroCopyTensor* PD_NewZeroCopyTensor(void);
void PD_InitZeroCopyTensor(PD_ZeroCopyTensor* tensor);
/* Both pass the three buffers to free(); Delete also frees the tensor. */
void PD_DestroyZeroCopyTensor(PD_ZeroCopyTensor* tensor);
void PD_DeleteZeroCopyTensor(PD_ZeroCopyTensor* tensor);

PD_AnalysisConfig* PD_NewAnalysisConfig(void);
void PD_DeleteAnalysisConfig(PD_AnalysisConfig* config);
/* A folder, if `params_file` is null. */
void PD_SetModel(PD_AnalysisConfig* config, const char* model, const char* params_file);
void PD_SetModelBuffer(PD_AnalysisConfig* config, const char* program, size_t program_size, const char* params,
                       size_t params_size);
void PD_EnableUseGpu(PD_AnalysisConfig* config, int pool_megabytes, int device_id);
void PD_DisableGpu(PD_AnalysisConfig* config);
void PD_SwitchIrOptim(PD_AnalysisConfig* config, bool on);
void PD_SetCpuMathLibraryNumThreads(PD_AnalysisConfig* config, int threads);

/* These tuned Paddle's engine, and change neither results nor speed here. */
void PD_SwitchUseFeedFetchOps(PD_AnalysisConfig* config, bool on);
void PD_SwitchSpecifyInputNames(PD_AnalysisConfig* config, bool on);
void PD_SwitchIrDebug(PD_AnalysisConfig* config, bool on);
void PD_EnableMKLDNN(PD_AnalysisConfig* config);
void PD_EnableMemoryOptim(PD_AnalysisConfig* config);
void PD_EnableProfile(PD_AnalysisConfig* config);
void PD_DisableGlogInfo(PD_AnalysisConfig* config);
void PD_DeletePass(PD_AnalysisConfig* config, char* pass);

PD_Predictor* PD_NewPredictor(const PD_AnalysisConfig* config);
void PD_DeletePredictor(PD_Predictor* predictor);
int PD_GetInputNum(const PD_Predictor* predictor);
int PD_GetOutputNum(const PD_Predictor* predictor);
const char* PD_GetInputName(const PD_Predictor* predictor, int index);
const char* PD_GetOutputName(const PD_Predictor* predictor, int index);
void PD_SetZeroCopyInput(PD_Predictor* predictor, const PD_ZeroCopyTensor* tensor);
void PD_ZeroCopyRun(PD_Predictor* predictor);
/* Fills the tensor with the output of its name. A buffer that is too small goes through realloc(). */
void PD_GetZeroCopyOutput(PD_Predictor* predictor, PD_ZeroCopyTensor* tensor);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */
