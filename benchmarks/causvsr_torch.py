"""timm's Res2Net-101 under a linear head, channels last and with fused SGD. `benchmarks.causvsr` runs it."""

import sys

import timm
import torch

from benchmarks.timing import time_torch


def main(batch_size: str, steps: str, precision: str, mode: str) -> None:
    device, size = "cuda" if torch.cuda.is_available() else "cpu", int(batch_size)
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    model = timm.create_model("res2net101d", num_classes=8).to(device, memory_format=torch.channels_last)
    forward = torch.compile(model) if mode == "compile" else model
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9, weight_decay=5e-4, fused=True)
    pixels = torch.randn(size, 448, 448, 3, device=device).permute(0, 3, 1, 2)
    labels = torch.arange(size, device=device) % 8

    def step(number: int) -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
            loss = torch.nn.functional.cross_entropy(forward(pixels), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    time_torch(step, size, int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
