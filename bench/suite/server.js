// A process of its own, so that its work is not counted.
import { startScriptedServer } from "brood/testing";

const server = await startScriptedServer({
  script: ({ prompt }) => `It is ${prompt.split(" ").at(-1)}.`,
  keepRequests: false,
});
process.on("disconnect", () => process.exit());
process.send(server.env);
