import { parseJson } from "./encoding.js";
import type { Answer } from "./types.js";

export interface Reply extends Answer {
  headers: Headers;
  /** The answer is from another address than the one asked. */
  redirected: boolean;
}

const PAGE = /^\s*(<\?xml[^>]*>\s*)?<(!--|!doctype\s+html|(html|head|body|meta|script|title)[\s>])/i;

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
    // React Native follows redirects whatever it is told, and says so only through `url`.
    const redirected = response.redirected ?? (!!response.url && address(response.url) !== address(url));
    return { status: response.status, headers: response.headers, redirected, text: await response.text() };
  } finally {
    clearTimeout(timer);
  }
}

/** Without what a platform may spell in its own way: letter case, a default port and percent-encoding. */
function address(url: string): string {
  const [, scheme = "", host = "", rest = ""] = /^(\w+):\/\/(?:[^/?#@]*@)?([^/?#]*)([^#]*)/.exec(url) ?? [];
  const origin = `${scheme}://${host}`.toLowerCase().replace(/^(http:.*):80$|^(https:.*):443$/, "$1$2");
  const target = rest.replace(/^\/|\?$/g, "").replace(/(%[0-9a-f]{2})+/gi, (escaped) => {
    try {
      return decodeURIComponent(escaped);
    } catch {
      return escaped.toUpperCase();
    }
  });
  return `${origin}/${target}`;
}

export function isSuccess({ status }: Answer): boolean {
  return status >= 200 && status < 300;
}

/** By the text, since some frameworks call every string `text/html`. */
export function isPage({ text }: Answer): boolean {
  return PAGE.test(text);
}

export function errorCodeOf(answer: Answer): string | null {
  const code = (parseJson(answer.text) as { error_code?: unknown } | null | undefined)?.error_code;
  return typeof code === "string" ? code : null;
}

/** "Not now", from a gateway or a busy service. An answer with a code is the service's verdict. */
export function isTransient(reply: Reply): boolean {
  const stillRunning = reply.status === 409 && reply.headers.has("Retry-After");
  return (stillRunning || [408, 425, 429, 502, 503, 504, 511].includes(reply.status)) && !errorCodeOf(reply);
}

export function retryAfterMs(reply: Reply): number {
  const value = reply.headers.get("Retry-After") ?? "";
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Math.max(wait || 0, 0);
}
