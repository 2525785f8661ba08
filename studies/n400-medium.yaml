# Networks between the laptop study's and the thesis's, with GPT-2 and Pythia beside them. An hour on two cores.
# en_eltec.txt.xz holds the novels of ELTeC-eng, one sentence a line. docs/results.md says how it is made.
name: n400-medium
title: GRU against Transformer on the N400 and first-pass time, at medium size

corpus:
  sources:
    - file: en_eltec.txt.xz
    - file: dataset:tatoeba-en
    - file: dataset:commonvoice-en
  vocabulary: 10000
  drop_repeats: true

networks:
  - {architecture: gru, embedding: 128, recurrent: 256, tanh: 128}
  - {architecture: transformer, embedding: 128, heads: 8, feed_forward: 512, tanh: 128}

training:
  seeds: 5
  sentences: 300K
  optimizer: adamw
  batch: 100

models: [openai-community/gpt2, EleutherAI/pythia-70m]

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
