"""Losses between a student's variables and a teacher's, which are given by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .... import layers
from ....framework import Program, Variable
from ..graph import GraphWrapper

__all__ = ["FSPDistiller", "L2Distiller", "SoftLabelDistiller"]

Find = Callable[[str], Variable]


def _mean_square(student: Variable, teacher: Variable) -> Variable:
    return layers.reduce_mean(layers.square(student - teacher))


class _Distiller:
    def __init__(self, key: str, weight: float) -> None:
        self._key, self.distillation_loss_weight = key, weight

    def _loss(self, find: Find) -> Variable:
        raise NotImplementedError

    def distiller_loss(self, graph: GraphWrapper) -> GraphWrapper:
        """Adds its loss to the fetch `loss` of a graph that has both networks, and as a fetch of its own."""
        find = graph.program.global_block().var
        with graph._extending(Program()):
            own = self._loss(find) * self.distillation_loss_weight
            total = own + find(graph.out_nodes["loss"]) if "loss" in graph.out_nodes else own
        graph.out_nodes.update({"loss": total.name, self._key: own.name})
        return graph


class L2Distiller(_Distiller):
    """The mean squared difference of two variables."""

    def __init__(self, student_feature_map: str, teacher_feature_map: str, distillation_loss_weight: float = 1) -> None:
        super().__init__(f"l2loss_{student_feature_map}_{teacher_feature_map}", distillation_loss_weight)
        self.student_feature_map, self.teacher_feature_map = student_feature_map, teacher_feature_map

    def _loss(self, find: Find) -> Variable:
        return _mean_square(find(self.student_feature_map), find(self.teacher_feature_map))


class FSPDistiller(_Distiller):
    """The sum over pairs of feature maps of the mean squared difference of their `fsp_matrix`."""

    def __init__(
        self,
        student_pairs: Sequence[Sequence[str]],
        teacher_pairs: Sequence[Sequence[str]],
        distillation_loss_weight: float = 1,
    ) -> None:
        super().__init__("fsp_distillation_loss", distillation_loss_weight)
        if not 0 < len(student_pairs) == len(teacher_pairs):
            raise ValueError(f"there are {len(student_pairs)} student_pairs but {len(teacher_pairs)} teacher_pairs")
        self.student_pairs, self.teacher_pairs = student_pairs, teacher_pairs

    def _loss(self, find: Find) -> Variable:
        sides = zip(self.student_pairs, self.teacher_pairs)
        return layers.sum([_mean_square(*(layers.fsp_matrix(*map(find, pair)) for pair in both)) for both in sides])


class SoftLabelDistiller(_Distiller):
    """The cross entropy of the two softmaxes, each of logits divided by a temperature."""

    def __init__(
        self,
        student_feature_map: str = "",
        teacher_feature_map: str = "",
        student_temperature: float = 1.0,
        teacher_temperature: float = 1.0,
        distillation_loss_weight: float = 1,
    ) -> None:
        super().__init__(f"soft_label_loss_{student_feature_map}_{teacher_feature_map}", distillation_loss_weight)
        self.student_feature_map, self.teacher_feature_map = student_feature_map, teacher_feature_map
        self.student_temperature, self.teacher_temperature = student_temperature, teacher_temperature

    def _loss(self, find: Find) -> Variable:
        logits = find(self.student_feature_map) / self.student_temperature
        labels = layers.softmax(find(self.teacher_feature_map) / self.teacher_temperature)
        return layers.reduce_mean(layers.softmax_with_cross_entropy(logits, labels, soft_label=True))
