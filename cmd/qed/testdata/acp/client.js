// Drives `qed acp` with the protocol's own TypeScript SDK, and prints what the SDK's parsers let through.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const { session } = methods.agent;
const where = { cwd: process.cwd(), mcpServers: [] };

/**
 * Starts qed, and leaves when the work is done.
 * @param {(agent: import("@agentclientprotocol/sdk").ClientContext) => Promise<void>} work
 */
async function connected(work) {
  const qed = spawn("qed", ["acp", "--trust"], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(qed, "exit");
  await client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params: { update }, agent }) => {
      console.log(update.sessionUpdate, JSON.stringify(update));
      if (update.content?.text === "Stop me.") return agent.notify(session.cancel, { sessionId });
    })
    .onRequest(methods.client.session.requestPermission, ({ params: { toolCall, options } }) => {
      console.log("asked", toolCall.title, options.map((o) => o.kind).join());
      return { outcome: { outcome: "selected", optionId: options[0].optionId } };
    })
    .connectWith(ndJsonStream(Writable.toWeb(qed.stdin), Readable.toWeb(qed.stdout)), async (agent) => {
      const { agentInfo } = await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION });
      console.log("agent", agentInfo.name);
      await work(agent);
    });
  qed.stdin.end();
  console.log("exit", (await exited)[0]);
}

/**
 * @param {import("@agentclientprotocol/sdk").ClientContext} agent
 * @param {string} text
 */
async function prompt(agent, text) {
  const { stopReason, _meta } = await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] });
  console.log("stopped", stopReason, _meta.goalState.goal.status);
}

let sessionId = "";
await connected(async (agent) => {
  ({ sessionId } = await agent.request(session.new, where));
  await prompt(agent, "greet until it is done");
});
await connected(async (agent) => {
  await agent.request(session.load, { sessionId, ...where });
  await agent.request(session.setMode, { sessionId, modeId: "yolo" });
  await prompt(agent, "/goal resume");
  await agent.request(session.close, { sessionId });
});
