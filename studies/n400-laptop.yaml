# Does a Transformer predict the N400 better than a GRU? Small networks, public text, real EEG.
# Networks this small are far weaker than the thesis's; n400-medium.yaml comes closer.
name: n400-laptop
title: GRU against Transformer on the N400, at laptop size

corpus:
  sources:
    - file: dataset:tatoeba-en
    - file: dataset:commonvoice-en
  vocabulary: 5000
  drop_repeats: true  # The Tatoeba files repeat each other.

networks:
  - {architecture: gru, embedding: 96, recurrent: 192, tanh: 96}
  - {architecture: transformer, embedding: 96, heads: 4, feed_forward: 384, tanh: 96}

training:
  seeds: 5
  optimizer: adamw
  learning_rate: 0.003
  batch: 64

measures:
  - name: N400
    file: dataset:frank2015-eeg
    columns: {sentence: sent_nr, position: word_pos, word: word, subject: subj_nr}
    corrections: {Sott: Scott}
    direction: negative
    formula: >
      N400 ~ surp + baseline + log_freq * nr_char * word_pos
      + (1 + surp + baseline + log_freq + nr_char + word_pos || subj_nr) + (1 | item)
    exclude:
      - words: first
      - words: last
      - words: comma
      - words: clitic
      - {column: reject_data, name: artefacts}
