"""A CNO's residual block, and the stage that groups blocks on one band."""

import math, os
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from reno_ros.operators.frames import Frame
from reno_ros.training.activations import FUNCTIONS, oversampled
from reno_ros.training.kernels import DiscreteKernel, SpectralKernel, mixed, mixing
from reno_ros.training.transforms import Transform, resized
E=lambda k,d: type(d)(os.environ.get(k,d))

class Block(nn.Module):
    """x + K₂ Σ(K₁ x / ‖x‖), on (batch, 1 + width, modes) coefficients."""

    def __init__(self, frame, extent, width, hidden, index, kernel, activation, oversampling) -> None:
        super().__init__()
        self.function = FUNCTIONS[activation]
        grid = oversampled(frame, oversampling)
        n=2 if activation=="gate" else 1
        self.norm=E("NORM",1)
        gain=E("G1",1.0)*(math.sqrt(width) if self.norm else 0.5)
        self.kernels=nn.ModuleList(SpectralKernel(frame, extent, mixing(width+1, hidden), gain=gain) for _ in range(n))
        d=len(frame.axes)
        odd=(index//2)%d if index%2==E("ODDP",0) and E("ODD",1) else None
        self.ups=nn.ModuleList(Transform(frame, frame, to_grid=grid, odd_axis=odd if i==1 else None) for i in range(n))
        self.down=Transform(frame, frame, from_grid=grid, odd_axis=odd if E("ODD",1)==2 else None)
        self.out=SpectralKernel(frame, extent, mixing(hidden, width, E("G2",0.3)), mix_last=True, gain=E("G3",1.0))

    def forward(self, state: Any) -> Any:
        unit = state / torch.linalg.vector_norm(state, dim=(1, 2), keepdim=True) if self.norm else state
        values = [up(kernel(unit)) for kernel, up in zip(self.kernels, self.ups)]
        return state + self.out(self.down(self.function(*values)))


class Stage(nn.Module):
    def __init__(self, source, channels, stem, stem_channels, frame, extent, width, hidden, blocks, first, **kw):
        super().__init__()
        self.source, self.stem, self.frame = source, stem, frame
        self.carry = mixing(channels, width) if channels else None
        self.skip = mixing(stem_channels, width, 0.5 if channels else 1)
        self.low = frame.narrowed([1 if a.periodic else E("BIAS",6) for a in frame.axes])
        self.bias = nn.Parameter(torch.zeros(1, width, math.prod(self.low.modes)))
        self.register_buffer("one", torch.eye(1, math.prod(frame.modes))[None], persistent=False)
        self.blocks = nn.Sequential(*(Block(frame, extent, width, hidden, first+i, **kw) for i in range(blocks)))

    def forward(self, state, stem):
        pad=lambda m: nn.functional.pad(m,(0,0,1,0))
        new = mixed(pad(self.skip), resized(stem, self.stem, self.frame))
        if self.carry is not None:
            if self.source.modes < self.frame.modes:
                new = new + resized(mixed(pad(self.carry), state), self.source, self.frame)
            else:
                new = new + mixed(pad(self.carry), resized(state, self.source, self.frame))
        return self.blocks(new + torch.cat([self.one, resized(self.bias, self.low, self.frame)], 1))
