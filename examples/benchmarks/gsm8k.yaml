# brood suite run gsm8k.yaml --cases test.jsonl
# The data is test.jsonl of openai/grade-school-math, or the Parquet file of openai/gsm8k on Hugging Face.
defaults:
  prompt: "{question}\n\nWork it out, and end with a line \"Answer: NUMBER\"."
  target: "{answer}"
  targetPattern: "#### (.+)"
cases: test.jsonl
