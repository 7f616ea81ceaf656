# brood suite run mmlu-csv.yaml --cases data/test/anatomy_test.csv
# The data is one subject's table from MMLU's authors, which has no header.
defaults:
  columns: [question, a, b, c, d, answer]
  prompt: "{question}\n\nA) {a}\nB) {b}\nC) {c}\nD) {d}\n\nEnd with a line \"ANSWER: LETTER\"."
  target: "{answer}"
cases: data/test/anatomy_test.csv
