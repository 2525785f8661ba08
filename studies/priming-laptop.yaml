# Does structural priming cross languages? Five small LSTMs on public Dutch and English sentences.
# The items are model-written. The Dutch text is small, and sets the size of the whole corpus.
name: priming-laptop
title: Cross-language structural priming, at laptop size

corpus:
  sources:
    - {file: "dataset:tatoeba-en", language: en}
    - {file: "dataset:commonvoice-en", language: en}
    - {file: "dataset:tatoeba-nl", language: nl}
    - {file: "dataset:commonvoice-nl", language: nl}
  vocabulary: 10000
  drop_repeats: true  # The Tatoeba files repeat each other.

networks:
  - {architecture: lstm, embedding: 96, recurrent: 192, tanh: 96}

training:
  seeds: 5
  optimizer: adamw
  learning_rate: 0.003
  batch: 32

priming:
  contrast: {items: "dataset:np-s-coordination", ambiguous: no comma, unambiguous: comma}
  step: {rate: 0.2, loss: mean}
  rates: [0.002, 0.02, 0.2]
