# The GRU and the Transformer at the thesis's sizes, with reading times beside the N400.
# The thesis's corpus (ENCOW14) is not public: name your own, with one sentence a line.
#
# For the thesis's own by-subject model, drop `+ (1 | item)` from the formula and add `engine: statsmodels`.
name: n400-paper
title: Which architecture predicts the N400?

corpus:
  sources:
    - file: corpus.txt.xz
  vocabulary: 10000
  max_words: 39

networks:
  - {architecture: gru, embedding: 400, recurrent: 500, tanh: 400, learning_rate: 0.05}
  - {architecture: transformer, embedding: 400, heads: 8, feed_forward: 1024, tanh: 400, learning_rate: 0.02}

training:
  seeds: 6
  sentences: 6.47M  # Remove this line and the next if your corpus keeps fewer.
  checkpoints: [1K, 3K, 10K, 30K, 100K, 300K, 1M, 3M]
  optimizer: sgd
  momentum: 0.9
  batch: 100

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

  - name: First-pass time
    file: dataset:frank2013-eye-tracking
    columns: {sentence: sent_nr, position: word_pos, word: word, subject: subj_nr}
    corrections: {Sott: Scott}
    direction: positive
    formula: >
      log(RTfirstpass) ~ surp + surp_prev + log_freq * log_freq_prev * nr_char * nr_char_prev * word_pos * prevfix
      + (1 + surp + surp_prev + log_freq + log_freq_prev + nr_char + nr_char_prev + word_pos + I(1 * prevfix) || subj_nr)
      + (1 + I(1 * prevfix) || item)
    exclude:
      - {column: subj_nr, values: [6, 22, 24, 26, 27, 34, 35, 36], name: non-native readers and poor comprehenders}
      - {column: reject_word, name: "first and last words, commas and clitics"}
      - {column: reject_data, name: skips and times outside 50 to 3000 ms}
