/* Paddle 2's C API, in libpaddle_inference_c.so. Each function is its namesake of paddle_infer::; pd_status.h tells
 * how failures are reported. What a function returns by a pointer to non-const is the caller's to destroy. */
#pragma once

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>

#include "pd_status.h"

#ifndef TRUE
#define TRUE 1
#define FALSE 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int8_t PD_Bool;
typedef int32_t PD_PrecisionType;
enum { PD_PRECISION_FLOAT32, PD_PRECISION_INT8, PD_PRECISION_HALF };
typedef int32_t PD_PlaceType;
enum { PD_PLACE_UNK = -1, PD_PLACE_CPU, PD_PLACE_GPU, PD_PLACE_XPU };
typedef int32_t PD_DataType;
enum { PD_DATA_UNK = -1, PD_DATA_FLOAT32, PD_DATA_INT32, PD_DATA_INT64, PD_DATA_UINT8, PD_DATA_INT8 };

typedef struct PD_Config PD_Config;
typedef struct PD_Predictor PD_Predictor;
typedef struct PD_Tensor PD_Tensor;

/* `size` counts the closing zero. */
typedef struct PD_Cstr {
  size_t size;
  char* data;
} PD_Cstr;
typedef struct PD_OneDimArrayCstr {
  size_t size;
  char** data;
} PD_OneDimArrayCstr;
typedef struct PD_OneDimArrayInt32 {
  size_t size;
  int32_t* data;
} PD_OneDimArrayInt32;
typedef struct PD_OneDimArrayInt64 {
  size_t size;
  int64_t* data;
} PD_OneDimArrayInt64;
typedef struct PD_OneDimArraySize {
  size_t size;
  size_t* data;
} PD_OneDimArraySize;
typedef struct PD_TwoDimArraySize {
  size_t size;
  PD_OneDimArraySize** data;
} PD_TwoDimArraySize;
typedef struct PD_IOInfo {
  PD_Cstr* name;
  PD_OneDimArrayInt64* shape;
  PD_DataType dtype;
} PD_IOInfo;
typedef struct PD_IOInfos {
  size_t size;
  PD_IOInfo** io_info;
} PD_IOInfos;

/* Each takes null too. */
void PD_CstrDestroy(PD_Cstr* text);
void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array);
void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array);
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array);
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array);
void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array);
void PD_IOInfoDestroy(PD_IOInfo* info);
void PD_IOInfosDestroy(PD_IOInfos* infos);
void PD_ConfigDestroy(PD_Config* config);
void PD_PredictorDestroy(PD_Predictor* predictor);
void PD_TensorDestroy(PD_Tensor* tensor);

const char* PD_GetVersion(void);

PD_Config* PD_ConfigCreate(void);
void PD_ConfigSetModel(PD_Config* config, const char* prog_file, const char* params_file);
void PD_ConfigSetModelDir(PD_Config* config, const char* model_dir);
void PD_ConfigSetProgFile(PD_Config* config, const char* prog_file);
void PD_ConfigSetParamsFile(PD_Config* config, const char* params_file);
void PD_ConfigSetModelBuffer(PD_Config* config, const char* program, size_t program_size, const char* params,
                             size_t params_size);
const char* PD_ConfigGetModelDir(PD_Config* config);
const char* PD_ConfigGetProgFile(PD_Config* config);
const char* PD_ConfigGetParamsFile(PD_Config* config);
PD_Bool PD_ConfigModelFromMemory(PD_Config* config);
PD_Bool PD_ConfigIsValid(PD_Config* config);
void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t pool_megabytes, int32_t device_id, PD_PrecisionType precision);
void PD_ConfigDisableGpu(PD_Config* config);
PD_Bool PD_ConfigUseGpu(PD_Config* config);
int32_t PD_ConfigGpuDeviceId(PD_Config* config);
int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config);
void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on);
PD_Bool PD_ConfigIrOptim(PD_Config* config);
void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads);
int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config);
PD_Cstr* PD_ConfigSummary(PD_Config* config);

/* These tuned Paddle's engine, and change neither results nor speed here. */
void PD_ConfigEnableMKLDNN(PD_Config* config);
PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config);
void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on);
PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config);
void PD_ConfigDisableGlogInfo(PD_Config* config);
PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config);
void PD_ConfigSetMkldnnCacheCapacity(PD_Config* config, int32_t capacity);
void PD_ConfigSetMkldnnOp(PD_Config* config, size_t count, const char** ops);
void PD_ConfigEnableMkldnnBfloat16(PD_Config* config);
void PD_ConfigEnableMkldnnInt8(PD_Config* config);
void PD_ConfigDisableFCPadding(PD_Config* config);
void PD_ConfigEnableCudnn(PD_Config* config);
void PD_ConfigEnableGpuMultiStream(PD_Config* config);
void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t workspace_size, int32_t max_batch_size,
                                   int32_t min_subgraph_size, PD_PrecisionType precision, PD_Bool use_static,
                                   PD_Bool use_calib_mode);
PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config);
void PD_ConfigEnableONNXRuntime(PD_Config* config);
void PD_ConfigDisableONNXRuntime(PD_Config* config);
void PD_ConfigEnableORTOptimization(PD_Config* config);
void PD_ConfigEnableProfile(PD_Config* config);
void PD_ConfigSwitchIrDebug(PD_Config* config, PD_Bool on);
void PD_ConfigSetOptimCacheDir(PD_Config* config, const char* folder);
void PD_ConfigDeletePass(PD_Config* config, const char* pass);

/* The config stays valid: some of Paddle's releases destroy it here and others do not, so clients do both. */
PD_Predictor* PD_PredictorCreate(PD_Config* config);
PD_Predictor* PD_PredictorClone(PD_Predictor* predictor);
size_t PD_PredictorGetInputNum(PD_Predictor* predictor);
size_t PD_PredictorGetOutputNum(PD_Predictor* predictor);
PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor);
PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor);
PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor);
PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor);
PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name);
PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name);
PD_Bool PD_PredictorRun(PD_Predictor* predictor);
void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor);
uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor);

void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape);
void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod);
PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor);
PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor);
const char* PD_TensorGetName(PD_Tensor* tensor);
PD_DataType PD_TensorGetDataType(PD_Tensor* tensor);

/* The elements that MutableData and Data point to stay the tensor's. */
float* PD_TensorMutableDataFloat(PD_Tensor* tensor, PD_PlaceType place);
float* PD_TensorDataFloat(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
void PD_TensorCopyFromCpuFloat(PD_Tensor* tensor, const float* data);
void PD_TensorCopyToCpuFloat(PD_Tensor* tensor, float* data);

int64_t* PD_TensorMutableDataInt64(PD_Tensor* tensor, PD_PlaceType place);
int64_t* PD_TensorDataInt64(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
void PD_TensorCopyFromCpuInt64(PD_Tensor* tensor, const int64_t* data);
void PD_TensorCopyToCpuInt64(PD_Tensor* tensor, int64_t* data);

int32_t* PD_TensorMutableDataInt32(PD_Tensor* tensor, PD_PlaceType place);
int32_t* PD_TensorDataInt32(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
void PD_TensorCopyFromCpuInt32(PD_Tensor* tensor, const int32_t* data);
void PD_TensorCopyToCpuInt32(PD_Tensor* tensor, int32_t* data);

uint8_t* PD_TensorMutableDataUint8(PD_Tensor* tensor, PD_PlaceType place);
uint8_t* PD_TensorDataUint8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
void PD_TensorCopyFromCpuUint8(PD_Tensor* tensor, const uint8_t* data);
void PD_TensorCopyToCpuUint8(PD_Tensor* tensor, uint8_t* data);

int8_t* PD_TensorMutableDataInt8(PD_Tensor* tensor, PD_PlaceType place);
int8_t* PD_TensorDataInt8(PD_Tensor* tensor, PD_PlaceType* place, int32_t* size);
void PD_TensorCopyFromCpuInt8(PD_Tensor* tensor, const int8_t* data);
void PD_TensorCopyToCpuInt8(PD_Tensor* tensor, int8_t* data);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */
