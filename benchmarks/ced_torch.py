"""CED's step as a careful PyTorch user would write it, with random weights. `benchmarks.ced` runs it.

Image features are already on the device, batches are made ahead and padded only to their longest row, attention is
PyTorch's fused kind, and so is AdamW.
"""

import json
import random
import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import RobertaConfig, RobertaModel

from benchmarks.timing import WARM_UP, time_torch

BATCH, WIDTH, HEADS, PAD = 32, 768, 12, 1


class Ced(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        config = RobertaConfig(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)
        self.encoder = RobertaModel(config, add_pooling_layer=False)
        self.cross = nn.ModuleList(nn.MultiheadAttention(WIDTH, HEADS, dropout=0.1, batch_first=True) for _ in range(2))
        self.fusion = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, activation="gelu", batch_first=True)
        self.classifier = nn.Linear(WIDTH, 3)
        self.psi = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 128))

    def forward(self, sentences: Tensor, targets: Tensor, h_v: Tensor, labels: Tensor) -> Tensor:
        h_s, h_t = (self.encoder(ids, attention_mask=ids != PAD)[0] for ids in (sentences, targets))
        attended = [
            attention(h_t, memory, memory, key_padding_mask=padding, need_weights=False)[0]
            for attention, memory, padding in zip(self.cross, (h_s, h_v), (sentences == PAD, None), strict=True)
        ]
        h = self.fusion(torch.cat(attended, dim=1), src_key_padding_mask=(targets == PAD).tile(2))[:, 0].float()
        return functional.cross_entropy(self.classifier(h), labels) + 0.8 * self.contrast(h, labels)

    def contrast(self, h: Tensor, labels: Tensor) -> Tensor:
        z = functional.normalize(self.psi(h).float())
        scores, differ = z @ z.T / 0.07, labels.unsqueeze(1) != labels
        denominator = torch.where(differ, scores - torch.cdist(h, h).detach(), -1e4).logsumexp(dim=1, keepdim=True)
        positives = (~differ).float() - torch.eye(len(h), device=h.device)
        return ((denominator - scores) * functional.normalize(positives, p=1)).sum(dim=1).mean()


def main(path: str, steps: str, precision: str, mode: str) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    posts, draw = json.loads(Path(path).read_text()), random.Random(0)
    patches = torch.randn(BATCH, 197, WIDTH, device=device)

    def collate(some: list[dict]) -> tuple[Tensor, ...]:
        sentences, targets = (
            nn.utils.rnn.pad_sequence([torch.tensor(post[key]) for post in some], True, PAD).to(device)
            for key in ("sentence", "target")
        )
        return sentences, targets, patches, torch.tensor([post["label"] for post in some], device=device)

    batches = [collate(draw.sample(posts, BATCH)) for _ in range(WARM_UP + int(steps))]
    model = Ced().to(device)
    forward = torch.compile(model, dynamic=True) if mode == "compile" else model
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5, fused=True)

    def step(number: int) -> Tensor:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
            loss = forward(*batches[number])
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)
        optimizer.step()
        return loss.detach()

    time_torch(step, BATCH, int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
