name: demo
title: "Demo: a simulated N400 with a true slope of EFFECT per nat, and priming in two toy languages"
simulated: true

corpus:
  sources:
    - {file: simulated-en.txt, language: en}
    - {file: simulated-nl.txt, language: nl}
  held_out: 500

networks:
  - {architecture: gru, embedding: 32, recurrent: 48, tanh: 32}
  - {architecture: transformer, embedding: 32, heads: 4, feed_forward: 64, tanh: 32}

training:
  seeds: 5
  optimizer: adamw
  learning_rate: 0.01
  batch: 32
  checkpoints: [200, 400, 800, 1500, 3000, 6000]

measures:
  - name: N400
    file: simulated-n400.csv
    direction: negative
    formula: N400 ~ surp + nr_char + word_pos + (1 + surp || subject) + (1 | item)
    exclude:
      - words: first
      - words: last
      - words: comma

priming:
  contrast: {items: simulated-items.csv, ambiguous: no comma, unambiguous: comma}
