"""Models saved by Paddle 2.x, through `paddle.inference`. The other engines get them from paddle2onnx."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from harness import EXPORTS, MODELS, OnnxCase, Runner, Runners, Workload


class SavedModel(Workload):
    name: str
    prefix: Path

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.inputs = [self.normal(*shape) for shape in self.shapes()]
        counted = json.loads((EXPORTS / f"{self.name}.json").read_text())
        self.flops = counted["flops"] / counted["elements"] * np.mean([x.size for x in self.inputs])

    def shapes(self) -> list[tuple[int, ...]]:
        raise NotImplementedError

    def side(self, usual: int) -> int:
        return round(self.size(usual) / 32) * 32

    def paddle2(self) -> Runners:
        for setting in ["predictor", "predictor+onednn"][: 1 + self.tune]:
            yield setting, self.predictor(onednn=setting.endswith("onednn"))

    def predictor(self, onednn: bool) -> Runner:
        from paddle import inference

        config = inference.Config(f"{self.prefix}.pdmodel", f"{self.prefix}.pdiparams")
        config.disable_glog_info()
        config.set_cpu_math_library_num_threads(self.threads)
        if onednn:
            config.enable_mkldnn()
        predictor = inference.create_predictor(config)
        source = predictor.get_input_handle(predictor.get_input_names()[0])

        def call(x: np.ndarray) -> np.ndarray:
            source.copy_from_cpu(x)
            predictor.run()
            return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()

        return Runner(self.inputs, call)

    def onnx(self) -> OnnxCase:
        return OnnxCase((EXPORTS / f"{self.name}.onnx").read_bytes(), [{"x": x} for x in self.inputs])


class OcrDetection(SavedModel):
    """PP-OCRv3's text detector, on pages of three sizes in turn."""

    name = model = "ocr_det"
    prefix = MODELS / "ocr_det/inference"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for page in self.inputs:  # lines of noise on white, so that some text is found
            page[:, :, np.arange(page.shape[2]) % 48 >= 16] = 2.0

    def shapes(self) -> list[tuple[int, ...]]:
        return [(1, 3, self.side(h), self.side(w)) for h, w in ((480, 640), (640, 448), (320, 736))]


class OcrDirection(SavedModel):
    """PP-OCR's direction classifier, on six text lines."""

    name = model = "ocr_cls"
    prefix = MODELS / "ocr_cls/inference"

    def shapes(self) -> list[tuple[int, ...]]:
        return [(self.size(6), 3, 32, 100)]


class MobileNet(SavedModel):
    name, prefix = "mobilenet_v2", EXPORTS / "mobilenet_v2"

    def shapes(self) -> list[tuple[int, ...]]:
        return [(1, 3, self.side(224), self.side(224))]


class ResNet(MobileNet):
    name, prefix = "resnet50", EXPORTS / "resnet50"


class Encoder(SavedModel):
    """Six transformer layers of width 384, as in MiniLM, on sentences of four lengths in turn."""

    name, prefix = "encoder", EXPORTS / "encoder"

    def shapes(self) -> list[tuple[int, ...]]:
        return [(1, self.size(length), 384) for length in (17, 40, 75, 128)]
