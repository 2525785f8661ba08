const DARKEST_NATS = 16;
const form = document.querySelector("form");
const message = document.querySelector("#message");
const shown = document.querySelector("#sentences");

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function shaded({ word, surprisal }) {
  const box = element("span", "word", word);
  box.append(element("small", "", surprisal === null ? "none" : surprisal.toFixed(1)));
  box.style.background = `rgb(230 110 20 / ${0.85 * Math.min((surprisal ?? 0) / DARKEST_NATS, 1)})`;
  return box;
}

async function score() {
  const { sentences, model, token } = form.elements;
  const response = await fetch("v1/score", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${token.value.trim()}` },
    body: JSON.stringify({ model: model.value.trim(), sentences: sentences.value.split("\n") }),
  });
  if (response.status === 401) throw new Error("The server refused the token.");
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw new Error(answer.error);
  for (const word of answer.words) {
    if (word.word_id === 1) shown.append(element("p", "sentence", ""));
    shown.lastChild.append(shaded(word));
  }
  const unknown = answer.unknown_words.length ? ` It does not know ${answer.unknown_words.join(", ")}.` : "";
  return `Surprisal in nats, darker where it is higher, from ${answer.model}.${unknown}`;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  shown.replaceChildren();
  Object.assign(message, { className: "", textContent: "Scoring…" });
  try {
    message.textContent = await score();
  } catch (error) {
    Object.assign(message, { className: "error", textContent: error.message });
  }
  button.disabled = false;
});
