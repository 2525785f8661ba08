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


@pytest.mark.parametrize("only_avx2", [False, True])
@pytest.mark.parametrize("columns", [500, 502, 503, 5000])
@pytest.mark.parametrize("rows", [1, 5, 256, 257])
def test_every_way_to_a_product_gives_the_exact_one(rows, columns, only_avx2, monkeypatch):
    monkeypatch.setattr(products, "_HAS_ONLY_AVX2", only_avx2)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    generator = torch.Generator().manual_seed(0)
    sizes = [(rows, 300), (300, columns), (columns,)]
    left, right, bias = (torch.randint(-99, 99, size, generator=generator).double() for size in sizes)
    for stored in (right.float(), right.float().T.contiguous().T):
        assert torch.equal(products.product(left.float(), stored, bias.float()), (left @ right + bias).float())
        assert torch.equal(products.repeated_product(stored, rows)(left.float()), (left @ right).float())
