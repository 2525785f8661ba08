# Frank's five bilingual LSTMs at their full size. His corpus (17M sentences of web text) and his items are not
# public: name your own text. The items here are model-written, in the same frame.
name: priming-paper
title: Does structural priming cross languages?

corpus:
  sources:
    - {file: english.txt.xz, language: en}
    - {file: dutch.txt.xz, language: nl}
  vocabulary: 36646  # With the two boundary tokens, 36,648.

networks:
  - {architecture: lstm, embedding: 300, recurrent: 600, tanh: 300}

training:
  seeds: 5  # The paper gives no optimiser, so the defaults apply: SGD with momentum.

priming:
  contrast: {items: "dataset:np-s-coordination", ambiguous: no comma, unambiguous: comma}
  step: {rate: 0.2, loss: mean}
  rates: [0.002, 0.02, 0.2]
