import type { Directory } from "./directory.js";
import { errorCodeOf, isPage, isSuccess, type Reply } from "./http.js";
import type { Logs } from "./logs.js";
import { type Hold, Queue } from "./queue.js";
import { type Entry, Store } from "./store.js";
import type { ClientOptions, Outcome, OutgoingRequest, SavedRequest, Session } from "./types.js";

const LOCAL_CODES: Partial<Record<Hold["reason"], string>> = {
  offline: "NET-OFFLINE",
  network: "NET-FAILED",
  busy: "SERVER-BUSY",
  unauthorized: "SESSION-EXPIRED",
};

/** The user's requests: what becomes of each, who hears about it, and what is logged. */
export class Requests {
  readonly queue: Queue;
  private readonly store: Store;
  private readonly waiting = new Map<string, ((outcome: Outcome) => void)[]>();
  /** So that a long outage makes one log and one `onOutcome` per request, not one a minute. */
  private readonly lastHold = new WeakMap<Entry, Hold["reason"]>();

  constructor(
    private readonly options: ClientOptions,
    private readonly directory: Directory,
    private readonly logs: Logs,
    online: () => boolean,
    private readonly onError: (error: unknown) => void,
  ) {
    this.store = new Store(options.storage, "errata.request.");
    this.queue = new Queue(this.store, options, {
      session: () => this.session(),
      // Only plain HTTP can be intercepted. Under TLS such a page is the service's own, and waiting cannot help.
      isIntercepted: (entry, reply) =>
        /^http:/i.test(entry.url) && !reply.redirected && isStrayPage(entry, reply),
      answered: (entry, reply) => this.answered(entry, reply),
      held: (entry, hold) => this.held(entry, hold),
      online,
      onError,
    });
  }

  async send(request: OutgoingRequest): Promise<Outcome> {
    return this.outcomeOf(await this.store.add(request, () => this.user()));
  }

  async retry(id: string): Promise<Outcome> {
    const entry = this.store.get(id);
    if (!entry) throw new Error(`No saved request has the id ${id}: it was delivered or dismissed.`);
    void this.store.update(entry, { status: "Pending_Sync", answer: undefined }).catch(this.onError);
    return this.outcomeOf(entry);
  }

  async dismiss(id: string): Promise<void> {
    await this.store.remove(id);
  }

  async saved(): Promise<SavedRequest[]> {
    const current = await this.user();
    return this.store
      .entries()
      .filter(({ user }) => user === null || user === current)
      .map(({ position, user, headers, ...request }) => request);
  }

  private async session(): Promise<Session | null> {
    return (await this.options.session?.()) ?? null;
  }

  private async user(): Promise<string | null> {
    return (await this.session())?.user ?? null;
  }

  private async outcomeOf(entry: Entry): Promise<Outcome> {
    const announced = new Promise<Outcome>((resolve) => {
      this.waiting.set(entry.id, [...(this.waiting.get(entry.id) ?? []), resolve]);
    });
    // The queue can end without a word on this request: its user signed out, or storage failed.
    const passedOver = this.queue.drain().then((): Outcome => ({ ...ids(entry), status: "Pending_Sync" }));
    return Promise.race([announced, passedOver]);
  }

  private async answered(entry: Entry, reply: Reply): Promise<void> {
    this.lastHold.delete(entry);
    const answer = { status: reply.status, text: reply.text };
    const detail = doubtAbout(entry, reply);
    // If these writes fail, the request is sent again after a restart, under the same key.
    if (isSuccess(answer) && !detail) {
      await this.store.remove(entry.id).catch(this.onError);
      this.announce({ ...ids(entry), status: "Delivered", answer });
      return;
    }
    await this.store.update(entry, { status: "Failed", answer }).catch(this.onError);
    await this.log(entry, "REQUEST-FAILED", { answer, detail });
    this.announce({
      ...ids(entry),
      status: "Failed",
      answer,
      dialog: await this.directory.describeFresh(answer),
    });
  }

  private async held(entry: Entry, hold: Hold): Promise<void> {
    const earlier = this.lastHold.get(entry);
    const isNews = hold.reason === "paused" ? earlier === undefined : earlier !== hold.reason;
    this.lastHold.set(entry, hold.reason);
    const localCode = LOCAL_CODES[hold.reason];
    if (isNews && localCode) await this.log(entry, localCode, hold);
    const refusal = hold.reason === "unauthorized" ? hold.answer : undefined;
    const dialog = refusal && { dialog: await this.directory.describeFresh(refusal) };
    this.announce({ ...ids(entry), status: "Pending_Sync", ...dialog }, isNews);
  }

  private announce(outcome: Outcome, isNews = true): void {
    for (const resolve of this.waiting.get(outcome.id) ?? []) resolve(outcome);
    this.waiting.delete(outcome.id);
    try {
      if (isNews) this.options.onOutcome?.(outcome);
    } catch (error) {
      this.onError(error);
    }
  }

  private log(entry: Entry, localCode: string, { answer, detail }: Omit<Hold, "reason">): Promise<void> {
    const details = {
      component: "errata-client",
      // Without the query, which may hold personal data.
      action: `${entry.method} ${entry.url.replace(/^https?:\/\/[^/]+|[?#].*$/gi, "")}`,
      local_error_code: localCode,
      system_message: detail,
      screen: entry.screen,
      http_status: answer?.status,
      error_code: (answer && errorCodeOf(answer)) ?? undefined,
    };
    return this.logs.add(details, entry.correlationId).catch(this.onError);
  }
}

/** Why an answer may say nothing about the request. */
function doubtAbout(entry: Entry, reply: Reply): string | undefined {
  if (reply.redirected) return "The request was redirected.";
  return isStrayPage(entry, reply) ? "The answer is a web page." : undefined;
}

/** A 2xx with a web page that was not asked for, from something that does not know the request's id. */
function isStrayPage(entry: Entry, reply: Reply): boolean {
  const wantsPage = new Headers(entry.headers).get("Accept")?.includes("html");
  const knowsId = reply.headers.get("X-Correlation-ID") === entry.correlationId;
  return isSuccess(reply) && isPage(reply) && !wantsPage && !knowsId;
}

function ids({ id, correlationId }: Entry): { id: string; correlationId: string } {
  return { id, correlationId };
}
