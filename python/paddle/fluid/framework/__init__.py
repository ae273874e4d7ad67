"""Programs and their parts."""

from ... import conflict  # PaddlePaddle, if installed later, replaces paddle/__init__.py but leaves this file.
from .block import Block
from .complex_variable import ComplexVariable
from .defaults import (
    _get_var,
    default_main_program,
    default_startup_program,
    program_guard,
    switch_main_program,
    switch_startup_program,
)
from .dtypes import DTypeLike, VarType, convert_dtype, convert_np_dtype_to_dtype_, dtype_is_floating
from .eager import ParamBase, VarBase
from .environment import (
    cpu_places,
    cuda_pinned_places,
    cuda_places,
    device_guard,
    get_flags,
    is_compiled_with_cuda,
    load_op_library,
    require_version,
    set_flags,
)
from .feeder import Feeder
from .ir_graph import IrGraph
from .ir_nodes import IrNode, IrOpNode, IrVarNode
from .mode import enable_static, in_dygraph_mode
from .op_protos import OpProtoHolder, get_all_op_protos
from .operator import Operator, OpRole, as_list, name_scope
from .program import Program
from .variable import Parameter, Variable, grad_var_name
