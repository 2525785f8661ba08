"""The architectures: an embedding, layers that read the context, a tanh layer and a softmax."""

import math

import torch
from torch import Tensor, nn

from gardenpath.v1.trainer_pb2 import Network

RECURRENT_LAYERS: dict[int, type[nn.GRU | nn.LSTM | nn.RNN]] = {
    Network.GRU: nn.GRU,
    Network.LSTM: nn.LSTM,
    Network.SRN: nn.RNN,
}


class LanguageModel(nn.Module):
    def __init__(self, network: Network, types: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(types, network.embedding)
        self.context = Transformer(network) if network.architecture == Network.TRANSFORMER else Recurrent(network)
        width = self.context.width
        self.top = nn.Sequential(nn.Linear(width, network.tanh), nn.Tanh()) if network.tanh else nn.Identity()
        self.output = nn.Linear(network.tanh or width, types)

    def count_weights(self) -> int:
        return sum(weight.numel() for weight in self.parameters())

    def initialize(self, seed: int) -> None:
        """Xavier weights and zero biases. Layer norms keep their gain of one."""
        generator = torch.Generator().manual_seed(seed)
        for name, parameter in self.named_parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter, generator=generator)
            elif "bias" in name:
                nn.init.zeros_(parameter)

    def forward(self, tokens: Tensor) -> Tensor:
        """The logits at each place of a batch that is padded on the right."""
        logits: Tensor = self.output(self.top(self.context(self.embedding(tokens))))
        return logits


class Recurrent(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.width = network.recurrent
        layers = RECURRENT_LAYERS[network.architecture]
        self.layers = layers(network.embedding, self.width, num_layers=network.layers, batch_first=True)

    def forward(self, embedded: Tensor) -> Tensor:
        states: Tensor = self.layers(embedded)[0]
        return states


class Transformer(nn.Module):
    """Post-norm, without dropout. The causal mask also hides the padding, which only ever follows."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.width = network.embedding
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(self.width, network.heads, network.feed_forward, 0.0, batch_first=True)
            for _ in range(network.layers)
        )

    def forward(self, embedded: Tensor) -> Tensor:
        length = embedded.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(length, embedded.device, embedded.dtype)
        states = embedded * math.sqrt(self.width) + sinusoids(length, self.width, embedded.device)
        for layer in self.layers:
            states = layer(states, mask, is_causal=True)
        return states


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    frequencies = 10000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(length, device=device)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]
