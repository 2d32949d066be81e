// Talking to the server.

import { say } from "./texts.js";

const TIMEOUT_SECONDS = 15;
const RETRY_SECONDS = 1;
const REFUSALS = [413, 422];

export const trouble = document.getElementById("trouble");

export function pause(seconds) {
  return new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
}

/** Sending a request twice does no harm, so one that fails is sent until it gets through. */
export async function request(path, key = "", body = null) {
  const headers = { "game-key": key, "content-type": "application/json" };
  const content = body ? { method: "POST", body: JSON.stringify(body) } : {};
  for (;;) {
    try {
      const signal = AbortSignal.timeout(1000 * TIMEOUT_SECONDS);
      const reply = await fetch(`api/${path}`, { headers, signal, ...content });
      if (reply.ok || REFUSALS.includes(reply.status)) {
        const answer = await reply.json();
        trouble.textContent = "";
        return answer;
      }
    } catch {
      // The server or the network is down.
    }
    trouble.textContent = say("offline");
    await pause(RETRY_SECONDS);
  }
}
