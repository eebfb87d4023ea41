const SILENCE_MS = 10000;
const RETRY_MS = 1000;
const RANKS = ["viewer", "reporter", "operator", "admin"];

export const session = { role: "none", demo: false };
export const may = (role) => RANKS.indexOf(session.role) >= RANKS.indexOf(role);

export function setToken(token) {
  if (token) sessionStorage.setItem("token", token.trim());
  else sessionStorage.removeItem("token");
}

export async function request(path, { body, headers, signal } = {}) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
    signal,
  });
  if (reply.ok) return reply;
  const answer = await reply.clone().json().catch(() => ({}));
  if (answer.state) return reply; // A refused operation is an answer, not a failure.
  throw Object.assign(new Error(answer.error ?? `HTTP ${reply.status}`), { status: reply.status });
}

export const call = async (path, body) => (await request(path, { body })).json();

// The server sends a heartbeat, so silence means that the connection is gone.
export async function follow({ onNews, onLost }) {
  for (;;) {
    const abort = new AbortController();
    let watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
    try {
      const reply = await request("events?live=true", { headers: { Accept: "text/event-stream" }, signal: abort.signal });
      const reader = reply.body.getReader();
      while (!(await reader.read()).done) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => abort.abort(), SILENCE_MS);
        onNews();
      }
      onLost(new Error("the controller stopped"));
    } catch (error) {
      onLost(error);
    }
    clearTimeout(watchdog);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
