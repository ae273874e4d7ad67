"""The workloads by name, in the order of the report."""

from __future__ import annotations

from . import attention, dense, eager, gru_cells, loops, lstm, programs, saved_models, tagger

WORKLOADS = {
    "lac_1": tagger.OneSentence,
    "lac_64": tagger.Batch,
    "attention_1": attention.OneSequence,
    "attention_32": attention.Batch,
    "greedy_decode": loops.GreedyDecode,
    "gru_cells": gru_cells.Inference,
    "tiny_mlp": dense.TinyMlp,
    "mlp_train": dense.MlpTraining,
    "lenet_train": dense.LenetTraining,
    "sentiment_train": lstm.SentimentTraining,
    "language_model_train": lstm.LanguageModelTraining,
    "custom_cell_train": loops.CustomCellTraining,
    "gru_cells_train": gru_cells.Training,
    "ocr_det": saved_models.OcrDetection,
    "ocr_cls": saved_models.OcrDirection,
    "mobilenet_v2": saved_models.MobileNet,
    "resnet50": saved_models.ResNet,
    "encoder": saved_models.Encoder,
    "eager_mlp_train": eager.MlpTraining,
    "eager_cell_train": eager.CellTraining,
    **programs.PROGRAMS,
}
