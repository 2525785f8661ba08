import shutil

import pytest
import urllib3
from playwright.sync_api import expect, sync_playwright

import gardenpath
from gardenpath.rpc.client import connect
from gardenpath.study.models import model_reference
from tests.support import server_process

TOKEN = "a-token-for-tests"
TEXT = "The king sees <b>markup</b> here"


@pytest.fixture(scope="module")
def door(checkpoint_file, tmp_path_factory):
    with connect() as services:
        model = model_reference(services, checkpoint_file, tmp_path_factory.getbasetemp())
    with server_process("scorer", "--http", "127.0.0.1:0", environment={"GARDENPATH_TOKEN": TOKEN}) as (addresses, _):
        yield addresses.split()[1], model, gardenpath.score(TEXT, model)["surprisal"]


def post(url, token=TOKEN, **options):
    answer = urllib3.request("POST", f"{url}/v1/score", headers={"Authorization": f"Bearer {token}"}, **options)
    return answer.status, answer.json()


def test_json_gives_the_apis_values_with_null_for_an_unknown_word(door):
    url, model, expected = door
    status, answer = post(url, json={"model": model, "sentences": [TEXT], "scoring": {"top": 2}})
    assert (status, answer["unknown_words"]) == (200, ["<b>markup</b>", "here"])
    assert [word["surprisal"] for word in answer["words"]] == [*map(pytest.approx, expected[:3]), None, None]
    assert len(answer["words"][0]["likeliest_tokens"]) == 2


@pytest.mark.parametrize(
    ("token", "body", "status", "message"),
    [
        ("wrong", {}, 401, "token"),
        ("é", {}, 401, "token"),
        (TOKEN, {"model": "gpt2"}, 403, "has not allowed"),
        (TOKEN, {"sentence": "x"}, 400, "sentence"),
        (TOKEN, {"sentences": ["x " * 1_000_001]}, 400, "2,000,000 characters"),
        (TOKEN, {"scoring": {"top": 101}}, 400, "at most 100"),
    ],
    ids=range(6),
)
def test_the_door_has_the_services_tokens_and_limits(door, token, body, status, message):
    code, answer = post(door[0], token, json={"model": door[1]} | body)
    assert code == status
    assert message in answer["error"]


def test_the_page_shades_each_word_and_keeps_markup_as_text(require, door):
    require(shutil.which("chromium"), "needs chromium: apt-get install chromium")
    url, model, expected = door
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.fill("[name=sentences]", f"{TEXT}\n\nThe queen")
        page.fill("[name=model]", model)
        page.click("button")
        expect(page.get_by_role("status")).to_have_text("The server refused the token.")
        page.fill("[name=token]", TOKEN)
        page.click("button")
        expect(page.locator(".sentence")).to_have_count(2)
        words = page.locator(".sentence").first.locator(".word")
        values = [f"{value:.1f}" for value in expected[:3]] + ["none"] * 2
        assert words.all_text_contents() == list(map("".join, zip(TEXT.split(), values, strict=True)))
        shades = words.evaluate_all("all => all.map(word => parseFloat(word.style.background.split(',')[3]))")
    assert shades[:3] == pytest.approx(list(0.85 * expected[:3] / 16), abs=0.01)
