# brood suite run humaneval.yaml --cases HumanEval.jsonl.gz
# The data is data/HumanEval.jsonl.gz of openai/human-eval, or its Parquet file on Hugging Face. It needs python3.
defaults:
  plain: true
  sandbox: true # The check runs code that a model wrote.
  prompt: "Complete this Python function. Reply with all of it, in one code block.\n\n{prompt}"
  hidden:
    start.py: { content: "{prompt}" }
    tests.py: { content: "{test}\ncheck({entry_point})" }
    judge.py: { from: humaneval-judge.py }
  checks: [{ command: python3 judge.py, exitCode: 42, timeout: 30 }]
cases: HumanEval.jsonl.gz
