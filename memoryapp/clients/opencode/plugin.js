// Connects OpenCode to memoryapp. `memoryapp connect opencode` writes this file; --remove deletes it.
import { spawn } from "node:child_process";

const [PROGRAM, ...ARGUMENTS] = ["memoryapp", "hook"];
const TOOL_PREFIX = "memoryapp_";
const FILE_TOOLS = ["read", "edit", "write", "apply_patch", "bash"];
const TIMEOUT_MS = 20_000;
const PRIVATE_MARK = /^memoryapp: the user made this session private\b/;

/** Runs the hook command. Any failure gives an empty answer, so that the turn goes on. */
function runHook(event, isPrivate) {
  return new Promise((resolve) => {
    const chunks = [];
    const env = isPrivate ? { ...process.env, MEMORYAPP_PRIVATE: "1" } : process.env;
    const child = spawn(PROGRAM, ARGUMENTS, { env, stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS });
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {});
    child.on("error", () => resolve("{}"));
    child.on("close", () => resolve(Buffer.concat(chunks).toString() || "{}"));
    child.stdin.end(JSON.stringify(event));
  })
    .then((output) => JSON.parse(output))
    .then(({ hookSpecificOutput, systemMessage }) => ({ ...hookSpecificOutput, systemMessage }))
    .catch(() => ({}));
}

function typedText(parts) {
  return parts
    .filter((part) => part.type === "text" && !part.synthetic)
    .map((part) => part.text)
    .join("\n");
}

/** The texts since the last compaction that hold our blocks. A rewind or a fork shows in them. */
function blocksIn(messages) {
  const start = messages.findLastIndex(({ info }) => info.summary === true && info.finish && !info.error);
  return messages
    .slice(start + 1)
    .flatMap((message) => message.parts)
    .filter((part) => part.synthetic || (part.type === "tool" && !part.state?.time?.compacted))
    .map((part) => ({ text: part.text ?? part.state?.output, from_tool: part.type === "tool" }))
    .filter(({ text }) => typeof text === "string" && text.includes("<saved-memory>"));
}

export const Memoryapp = async ({ client, directory }) => {
  const running = new Set();
  const marked = new Map();

  /** A private session has a mark in its history, which a fork copies. */
  async function hasMark(id) {
    if (!marked.has(id)) {
      const { data } = await client.session.messages({ path: { id } }).catch(() => ({}));
      const parts = data?.flatMap((message) => message.parts);
      if (parts) marked.set(id, parts.some((part) => part.synthetic && PRIVATE_MARK.test(part.text)));
    }
    return marked.get(id);
  }

  async function session(id) {
    const reply = await client.session.get({ path: { id } }).catch(() => ({}));
    return reply.data ?? { id };
  }

  /** A sub-agent has a session of its own; it is reported under the one that the user sees. */
  async function report(id, name, fields) {
    let root = await session(id);
    while (root.parentID) root = await session(root.parentID);
    const event = {
      hook_event_name: name,
      session_id: root.id,
      agent_id: root.id === id ? undefined : id,
      cwd: root.directory ?? directory,
      ...fields,
    };
    const answer = await runHook(event, await hasMark(root.id));
    if (answer.systemMessage) {
      client.tui?.showToast({ body: { message: answer.systemMessage, variant: "info" } }).catch(() => {});
    }
    return answer;
  }

  async function reportAnswer(id) {
    const info = await session(id);
    if (info.parentID) return;
    const { data: messages } = await client.session.messages({ path: { id } });
    const last = messages.at(-1);
    const isAnswer = last?.info.role === "assistant" && !last.info.summary;
    await report(id, "Stop", {
      last_assistant_message: isAnswer ? typedText(last.parts) : "",
      transcript: { info, messages },
    });
  }

  /** OpenCode does not wait for event handlers, so the next message and shutdown wait for them here. */
  function track(work) {
    const task = work.catch(() => {}).finally(() => running.delete(task));
    running.add(task);
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await Promise.all(running);
      const { data: messages } = await client.session.messages({ path: { id: sessionID } }).catch(() => ({}));
      const { additionalContext } = await report(sessionID, "UserPromptSubmit", {
        prompt: typedText(parts),
        history: messages && blocksIn(messages),
      });
      if (!additionalContext) return;
      parts.push({
        // Parts are stored in the order of their ids.
        id: `${parts.at(-1)?.id ?? `prt_${message.id}`}m`,
        sessionID,
        messageID: message.id,
        type: "text",
        text: additionalContext,
        synthetic: true,
      });
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const isOurs = tool.startsWith(TOOL_PREFIX);
      if (!isOurs && tool !== "bash") return;
      const answer = await report(sessionID, "PreToolUse", {
        tool_name: isOurs ? `mcp__memoryapp__${tool.slice(TOOL_PREFIX.length)}` : tool,
        tool_input: args,
        tool_use_id: callID,
      });
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason);
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!FILE_TOOLS.includes(tool) || typeof result?.output !== "string") return;
      const { additionalContext } = await report(sessionID, "PostToolUse", { tool_name: tool, tool_input: args });
      if (additionalContext) result.output += `\n\n${additionalContext}`;
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await report(sessionID, "PreCompact", {});
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle") track(reportAnswer(properties.sessionID));
    },

    dispose: async () => {
      await Promise.all(running);
    },
  };
};
