# The LSTM surprisal that Aurnhammer & Frank (2019) published, at nine points in training. Trains nothing.
name: published-lstm
title: Published LSTM surprisal on the N400 and first-pass time

surprisal:
  - file: dataset:aurnhammer2019-lstm-surprisal
    columns: {sentence: sent_nr, position: word_pos, word: word}
    models: [srp_1k, srp_3k, srp_10k, srp_30k, srp_100k, srp_300k, srp_1M, srp_3M, srp_6-47M]
    unit: nats

measures:
  - name: N400
    file: dataset:frank2015-eeg
    columns: {sentence: sent_nr, position: word_pos, word: word, subject: subj_nr}
    corrections: {Sott: Scott}
    direction: negative
    formula: >
      N400 ~ surp + baseline + log_freq * nr_char * word_pos
      + (1 + surp + baseline + log_freq + nr_char + word_pos || subj_nr) + (1 | item)
    folds: 0
    shape: false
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
    folds: 0
    shape: false
    exclude:
      - {column: subj_nr, values: [6, 22, 24, 26, 27, 34, 35, 36], name: non-native readers and poor comprehenders}
      - {column: reject_word, name: "first and last words, commas and clitics"}
      - {column: reject_data, name: skips and times outside 50 to 3000 ms}
