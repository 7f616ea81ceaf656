"""Runs a reply's code against a HumanEval problem's tests. Code that exits early gives 0, so a pass is 42."""
import os
import re
from pathlib import Path

reply = Path(os.environ["BROOD_ANSWER_FILE"]).read_text()
blocks = re.findall(r"```[^\n]*\n(.*?)```", reply, re.S) or [reply]
code = ([block for block in blocks if re.search(r"^def ", block, re.M)] or blocks)[-1]
# The problem's own text comes first, for its imports and helpers, and for a reply that is only the function's body.
exec("\n".join([Path("start.py").read_text(), code, Path("tests.py").read_text()]), {"__name__": "solution"})
raise SystemExit(42)
