"""Tells a customer the status of an order: python agent.py "Where is order 4217?" """

import argparse
import re

from agents import Agent, Runner, function_tool

STATUSES = ["packed", "shipped", "delivered", "returned"]


@function_tool
def get_order(order_id: str) -> str:
    """Look up an order by its number, such as 4217."""
    if not re.fullmatch(r"ORD-\d{6}", order_id):
        return "error: an order id is ORD- and six digits, with leading zeros"
    return STATUSES[int(order_id[4:]) % 4]


clerk = Agent(
    name="clerk",
    model="gpt-4.1-mini",
    instructions="You work at a shop's order desk. Look up the order that the customer asks about.",
    tools=[get_order],
    tool_use_behavior="stop_on_first_tool",
)
writer = Agent(
    name="writer",
    model="gpt-4.1-mini",
    instructions="Reply with the order's status in one word, or with unknown if there is none.",
)

parser = argparse.ArgumentParser()
parser.add_argument("question")
question = parser.parse_args().question
found = Runner.run_sync(clerk, question).final_output
print(Runner.run_sync(writer, f"Question: {question}\nLookup: {found}").final_output)
