import { fromBase64 } from "./encoding.js";
import { exchange, isTransient, type Reply, retryAfterMs } from "./http.js";
import type { Entry, Store } from "./store.js";
import type { Answer, ClientOptions, Session } from "./types.js";

const RETRY_DELAYS_MS = [2_000, 4_000, 8_000];
const SYNC_INTERVAL_MS = 60_000;
const TIMEOUT_MS = 60_000;
const MAX_RETRY_AFTER_MS = 300_000;

/** Why sending stopped. */
export interface Hold {
  reason: "offline" | "network" | "busy" | "unauthorized" | "paused";
  detail?: string;
  answer?: Answer;
}

export interface QueueOwner {
  session(): Promise<Session | null>;
  online(): boolean;
  /** Whether the network answered in the server's place, as a captive portal does. */
  isIntercepted(entry: Entry, reply: Reply): boolean;
  /** A final answer. The owner must remove the entry or mark it as failed. */
  answered(entry: Entry, reply: Reply): Promise<void>;
  held(entry: Entry, hold: Hold): Promise<void>;
  onError(error: unknown): void;
}

/** Sends a store's pending requests one at a time, in order. */
export class Queue {
  private running: Promise<void> | undefined;
  private wanted = false;
  private woken = false;
  private stopped = false;
  private notBefore = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private interrupt: (() => void) | undefined;

  constructor(
    readonly store: Store,
    private readonly options: ClientOptions,
    private readonly owner: QueueOwner,
  ) {}

  /** Resolves, and never rejects, once every pending request has been answered or held. */
  drain(): Promise<void> {
    this.wanted = true;
    this.running ??= this.run();
    return this.running;
  }

  /** As `drain`, and cuts short a wait between retries. */
  wake(): Promise<void> {
    this.woken = true;
    this.interrupt?.();
    return this.drain();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.wake();
  }

  private async run(): Promise<void> {
    clearTimeout(this.timer);
    while (this.wanted) {
      this.wanted = false;
      await this.sendPending().catch(this.owner.onError);
    }
    this.running = undefined;
    if (!this.stopped && this.pending().length > 0) {
      // A service that comes back causes no connectivity event.
      this.timer = setTimeout(() => this.drain(), this.options.syncIntervalMs ?? SYNC_INTERVAL_MS);
    }
  }

  private pending(): Entry[] {
    return this.store.entries().filter((entry) => entry.status === "Pending_Sync");
  }

  private async sendPending(): Promise<void> {
    for (;;) {
      const user = (await this.owner.session())?.user;
      const sendable = () => this.pending().filter((entry) => entry.user === null || entry.user === user);
      const [first] = sendable();
      if (!first) return;
      const hold = await this.sendWithRetries(first);
      if (!hold) continue;
      // Requests added during the retries are held with the first, instead of starting another round.
      // A network that returned during the last try does earn one.
      if (hold.reason === "network" || hold.reason === "busy") this.wanted = this.woken;
      for (const entry of sendable()) await this.owner.held(entry, hold);
      return;
    }
  }

  private async sendWithRetries(entry: Entry): Promise<Hold | undefined> {
    let hold = await this.sendOnce(entry);
    for (const delay of this.options.retryDelaysMs ?? RETRY_DELAYS_MS) {
      const worthRetrying = hold?.reason === "network" || hold?.reason === "busy";
      if (!worthRetrying || this.stopped) break;
      await this.sleep(delay);
      hold = await this.sendOnce(entry);
    }
    return hold;
  }

  private async sendOnce(entry: Entry): Promise<Hold | undefined> {
    this.woken = false;
    if (this.stopped) return { reason: "paused" };
    if (!this.owner.online()) return { reason: "offline" };
    if (Date.now() < this.notBefore) return { reason: "busy", detail: "The server asked to wait." };
    const saved = await this.store.body(entry.id);
    // A request made while signed out must not borrow the credentials of whoever signs in next.
    const session = entry.user === null ? null : await this.owner.session();
    // Dismissed, or its user signed out, since the last try.
    if (!saved || !this.store.get(entry.id) || entry.user !== (session?.user ?? null)) return;

    const headers = new Headers({ "idempotency-key": entry.id, ...entry.headers });
    headers.set("x-correlation-id", entry.correlationId);
    for (const [name, value] of Object.entries(session?.headers ?? {})) headers.set(name, value);
    const body = saved.body === undefined ? undefined : fromBase64(saved.body);
    // Following a redirect to a login page would end in a 200 that delivered nothing.
    const init: RequestInit = { method: entry.method, headers, body, redirect: "manual" };
    let reply: Reply;
    try {
      reply = await exchange(this.options.fetch, entry.url, init, this.options.timeoutMs ?? TIMEOUT_MS);
    } catch (error) {
      return { reason: "network", detail: String(error) };
    }

    const answer = { status: reply.status, text: reply.text };
    if (reply.status === 401 && session) return { reason: "unauthorized", answer };
    if (isTransient(reply)) {
      this.notBefore = Date.now() + Math.min(retryAfterMs(reply), MAX_RETRY_AFTER_MS);
      return { reason: "busy", answer };
    }
    if (this.owner.isIntercepted(entry, reply)) {
      return { reason: "network", detail: `Something other than the server answered ${reply.status}.` };
    }
    await this.owner.answered(entry, reply);
    return;
  }

  private sleep(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, milliseconds);
      this.interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
