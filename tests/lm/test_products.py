import pytest
import torch

from gardenpath.lm import products


@pytest.mark.parametrize("rows", [3, 300])
def test_a_processor_without_bfloat16_rounds_a_product_once(rows, monkeypatch):
    monkeypatch.setattr(products, "_HAS_BFLOAT16", False)
    generator = torch.Generator().manual_seed(0)
    # Sums of these are exact in float32, and too long for bfloat16.
    left, right, bias = (torch.randint(-99, 99, size, generator=generator) for size in [(rows, 64), (64, 80), (80,)])
    found = products.product(left.bfloat16(), right.bfloat16(), bias.bfloat16())
    torch.testing.assert_close(found, (left @ right + bias).bfloat16(), rtol=0, atol=0)


@pytest.mark.parametrize("columns", [500, 502, 503])
@pytest.mark.parametrize("rows", [1, 16, 17])
def test_a_product_by_blocks_is_the_whole_product(rows, columns, monkeypatch):
    monkeypatch.setattr(products, "_HAS_ONLY_AVX2", True)
    generator = torch.Generator().manual_seed(0)
    left, right = (torch.randint(-99, 99, size, generator=generator) for size in [(rows, 300), (300, columns)])
    for stored in (right.float(), right.float().T.contiguous().T):
        assert torch.equal(products.product_for_level(left.float(), stored), (left @ right).float())
