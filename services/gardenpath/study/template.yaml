# A gardenpath study. Paths are relative to this file. Check it with `gardenpath run study.yaml --dry-run`.
name: my-study

# Models to test: Hugging Face names, model folders, or checkpoints as `gardenpath ls` lists them.
models: [openai-community/gpt2]

# To train networks too, remove the # from these lines.
# corpus:
#   sources: [{file: corpus.txt}]     # or dataset:tatoeba-en
#   vocabulary: 10000                 # the words of your stimuli are added
# networks:
#   - {architecture: gru, embedding: 96, recurrent: 192, tanh: 96}
#   - {architecture: transformer, embedding: 96, heads: 4, feed_forward: 384, tanh: 96}
# training: {seeds: 5, optimizer: adamw, learning_rate: 0.003, batch: 64}

measures:
  - name: Reading time
    file: readings.csv                # a row for each reader and word: CSV, Excel or Parquet
    # If items have several conditions, write sentence: [item, condition].
    columns: {sentence: sentence_id, position: word_id, word: word, subject: subject}
    direction: positive               # higher surprisal should mean slower reading
    # surp is the word's surprisal, and surp_prev that of the word before.
    # nr_char, log_freq, word_pos and item are computed if the table lacks them.
    formula: >
      log(rt) ~ surp + surp_prev + nr_char + log_freq + word_pos
      + (1 + surp + surp_prev || subject) + (1 | item)
    exclude:
      - words: first
      - words: last
      - {column: rt, below: 100, above: 3000}

# Priming needs no human data. The items have the columns item, condition, sentence and critical.
# priming:
#   contrast: {items: items.csv, ambiguous: no comma, unambiguous: comma}
