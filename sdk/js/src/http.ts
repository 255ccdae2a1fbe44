import { parseJson } from "./encoding.js";
import type { Answer } from "./types.js";

export interface Reply extends Answer {
  headers: Headers;
}

/** Rejects on a network error, or when the whole exchange outlasts the deadline. */
export async function exchange(
  send: typeof fetch | undefined,
  url: string,
  init: RequestInit,
  timeoutMs: number,
): Promise<Reply> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeoutMs);
  try {
    const response = await (send ?? fetch)(url, { ...init, signal: deadline.signal });
    return { status: response.status, headers: response.headers, text: await response.text() };
  } finally {
    clearTimeout(timer);
  }
}

export function errorCodeOf(answer: Answer): string | null {
  const code = (parseJson(answer.text) as { error_code?: unknown } | null | undefined)?.error_code;
  return typeof code === "string" ? code : null;
}

/** "Not now", from a gateway or a busy service. An answer with a code is the service's verdict. */
export function isTransient(reply: Reply): boolean {
  const stillRunning = reply.status === 409 && reply.headers.has("Retry-After");
  return (stillRunning || [408, 425, 429, 502, 503, 504].includes(reply.status)) && !errorCodeOf(reply);
}

export function retryAfterMs(reply: Reply): number {
  const value = reply.headers.get("Retry-After") ?? "";
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Math.max(wait || 0, 0);
}
