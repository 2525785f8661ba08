# Five bilingual LSTMs of half the paper's width, on public text. The items are model-written.
# The three files hold novels and debates, one sentence a line. docs/results.md says how they are made.
name: priming-medium
title: Cross-language structural priming, at medium size

corpus:
  sources:
    - {file: en_eltec.txt.xz, language: en}
    - {file: "dataset:tatoeba-en", language: en}
    - {file: "dataset:commonvoice-en", language: en}
    - {file: nl_novels.txt.xz, language: nl}
    - {file: nl_europarl.txt.xz, language: nl}
    - {file: "dataset:tatoeba-nl", language: nl}
    - {file: "dataset:commonvoice-nl", language: nl}
  vocabulary: 10000
  drop_repeats: true

networks:
  - {architecture: lstm, embedding: 150, recurrent: 300, tanh: 150}

training:
  seeds: 5
  optimizer: adamw  # The paper names none.
  sentences: 200K

priming:
  contrast: {items: "dataset:np-s-coordination", ambiguous: no comma, unambiguous: comma}
  step: {rate: 0.2, loss: mean}
