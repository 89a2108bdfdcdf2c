// The order desk on Anthropic's SDK, with streaming. It reads a question from standard input.
import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";

const STATUSES = ["packed", "shipped", "delivered", "returned"];
const WRITER = "Reply with the order's status in one word, or with unknown if there is none.";
const client = new Anthropic();

function ask(system, content, more) {
  const messages = [{ role: "user", content }];
  const model = process.env.MODEL ?? "claude";
  return client.messages.stream({ model, max_tokens: 1024, temperature: 0, system, messages, ...more });
}

function getOrder(id) {
  if (!/^ORD-\d{6}$/.test(id)) return "error: an order id is ORD- and six digits, with leading zeros";
  return STATUSES[Number(id.slice(4)) % 4];
}

const question = readFileSync(0, "utf8");
const tools = JSON.parse(readFileSync("tools.json", "utf8"));
const reply = await ask(readFileSync("clerk.md", "utf8"), question, { tools }).finalMessage();
const call = reply.content.find((block) => block.type === "tool_use");
const found = call ? getOrder(call.input.order_id) : "nothing was looked up";
console.log(await ask(WRITER, `Question: ${question}\nLookup: ${found}`).finalText());
