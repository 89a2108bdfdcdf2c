"""The order desk on Pydantic AI. It reads a question from standard input."""

import re
import sys
from pathlib import Path

from pydantic_ai import Agent

STATUSES = ["packed", "shipped", "delivered", "returned"]
MODEL = "openai-chat:gpt-4.1-mini"

clerk = Agent(MODEL, system_prompt=Path("clerk.md").read_text())
writer = Agent(MODEL, system_prompt=Path("writer.md").read_text())


@clerk.tool_plain
def get_order(order_id: str) -> str:
    """Look up an order by its number, such as 4217."""
    if not re.fullmatch(r"ORD-\d{6}", order_id):
        return "error: an order id is ORD- and six digits, with leading zeros"
    return STATUSES[int(order_id[4:]) % 4]


question = sys.stdin.read()
found = clerk.run_sync(question).output
print(writer.run_sync(f"Question: {question}\nLookup: {found}").output)
