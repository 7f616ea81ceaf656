# brood suite run bbh.yaml --cases bbh/date_understanding.json
# The data is one task's file of suzgunmirac/BIG-Bench-Hard, whose rows have `input` and `target`.
defaults:
  prompt: "{input}\n\nThink step by step, and end with \"So the answer is X.\""
cases: bbh/date_understanding.json
