"""What eager tensors and variables share in Paddle 2."""


class TensorMethods:
    pass
