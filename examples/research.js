// Researches a question with children in parallel, and prints the answer with the pages that were really read.
import { run } from "brood";

const [question, ...pages] = process.argv.slice(2);
if (!question) {
  console.error('Usage: node research.js "QUESTION" [URL...]');
  process.exit(2);
}

const where =
  pages.length > 0 ? `Start from these pages, and stay on their sites:\n${pages.join("\n")}` : "Search the web.";
const sites = pages.map((page) => `WebFetch(domain:${new URL(page).hostname})`);

const job = run({
  prompt: `${question}\n\n${where}\nGive each line of inquiry to a child. Cite a URL for each claim.`,
  builtinTools: ["Task", "WebFetch", ...(pages.length > 0 ? [] : ["WebSearch"])],
  allow: pages.length > 0 ? sites : ["WebSearch", "WebFetch"],
  maxBudgetUsd: 3,
});
for await (const event of job) {
  if (event.type === "tool_call") console.error(`${event.agentId} ${event.name}: ${event.summary}`);
}

const { result, errors, agents, is_error } = await job.result;
console.log(result ?? errors.join("\n"));
console.log("\nSources:");
for (const url of new Set(agents.flatMap(({ sources }) => sources.map((source) => source.url))))
  console.log(`- ${url}`);
for (const url of agents[0].unverified_urls) console.log(`Cited, but never retrieved: ${url}`);
process.exitCode = is_error ? 1 : 0;
