# brood suite run mmlu.yaml --cases test-00000-of-00001.parquet
# The data is a Parquet file of cais/mmlu on Hugging Face, whose `answer` is the number of a choice.
defaults:
  prompt: "{question}\n\n{choices}"
  target: "{answer}"
cases: test-00000-of-00001.parquet
