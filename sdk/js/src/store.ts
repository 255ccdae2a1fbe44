import { encodeBody, parseJson, toBase64, uuid } from "./encoding.js";
import type { KeyValueStorage, OutgoingRequest, SavedRequest } from "./types.js";

export interface Entry extends SavedRequest {
  position: number;
  user: string | null;
  headers: Record<string, string>;
}

/**
 * Requests on disk, oldest first. Each is one storage item, so a crash leaves it whole or absent.
 * Bodies are not kept in memory.
 */
export class Store {
  private readonly byId = new Map<string, Entry>();
  private lastPosition = 0;
  private writing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly storage: KeyValueStorage,
    private readonly prefix: string,
  ) {}

  /** An unreadable item is left where it is, and does not hold up the others. */
  async load(onError: (error: unknown) => void): Promise<void> {
    const found: Entry[] = [];
    for (const key of await this.storage.getAllKeys()) {
      if (!key.startsWith(this.prefix)) continue;
      const item = await this.read(key).catch(onError);
      if (item) found.push(item.entry);
    }
    for (const entry of found.sort((a, b) => a.position - b.position)) {
      this.byId.set(entry.id, entry);
      this.lastPosition = entry.position;
    }
  }

  entries(): Entry[] {
    return [...this.byId.values()];
  }

  get(id: string): Entry | undefined {
    return this.byId.get(id);
  }

  /** The order of calls is the order of sending, however long the writes take. */
  add(request: OutgoingRequest, findUser: () => Promise<string | null>): Promise<Entry> {
    const { method, headers, body } = freeze(request);
    // Asked now, in case the user changes before this write's turn, which is also when a failure surfaces.
    const user = findUser();
    user.catch(() => {});
    return this.inTurn(async () => {
      this.lastPosition = Math.max(this.lastPosition + 1, Date.now());
      const entry: Entry = {
        id: uuid(),
        correlationId: uuid(),
        method,
        url: request.url,
        screen: request.screen,
        createdAt: new Date().toISOString(),
        status: "Pending_Sync",
        position: this.lastPosition,
        user: await user,
        headers,
      };
      await this.storage.setItem(this.prefix + entry.id, JSON.stringify({ entry, body }));
      this.byId.set(entry.id, entry);
      return entry;
    });
  }

  /** The base64 body, or undefined if the request is gone, as when another browser tab has sent it. */
  async body(id: string): Promise<{ body?: string } | undefined> {
    const item = await this.read(this.prefix + id);
    if (!item) this.byId.delete(id);
    return item;
  }

  update(entry: Entry, changes: Pick<Entry, "status" | "answer">): Promise<void> {
    Object.assign(entry, changes);
    return this.inTurn(async () => {
      const item = await this.body(entry.id);
      if (item) await this.storage.setItem(this.prefix + entry.id, JSON.stringify({ ...item, entry }));
    });
  }

  remove(id: string): Promise<unknown> {
    this.byId.delete(id);
    return this.inTurn(async () => this.storage.removeItem(this.prefix + id));
  }

  private async read(key: string): Promise<{ entry: Entry; body?: string } | undefined> {
    const text = await this.storage.getItem(key);
    if (text === null || text === undefined) return undefined;
    const item = parseJson(text) as { entry?: Entry; body?: string } | undefined;
    if (typeof item?.entry?.id !== "string") throw new Error(`The saved request ${key} cannot be read.`);
    return { entry: item.entry, body: item.body };
  }

  private inTurn<T>(write: () => Promise<T>): Promise<T> {
    const result = this.writing.then(write);
    this.writing = result.catch(() => {});
    return result;
  }
}

/** Refuses now what fetch would refuse later, when it would look like a network error and block the queue. */
function freeze(request: OutgoingRequest): {
  method: string;
  headers: Record<string, string>;
  body?: string;
} {
  const method = (request.method ?? "POST").toUpperCase();
  const { bytes, contentType } = encodeBody(request);
  if (!/^https?:\/\/[^\s/@]+([/?]|$)/i.test(request.url)) {
    throw new TypeError("The url must be absolute, http or https, and without credentials.");
  }
  if (bytes && ["GET", "HEAD"].includes(method))
    throw new TypeError(`A ${method} request cannot have a body.`);
  const headers: Record<string, string> = contentType ? { "content-type": contentType } : {};
  new Request(request.url, { method, headers: request.headers }).headers.forEach((value, name) => {
    headers[name] = value;
  });
  if (headers.authorization || headers.cookie) {
    throw new TypeError("Credentials would be saved and go stale. Return them from the session option.");
  }
  if (request.screen) headers["x-screen"] = encodeURIComponent(request.screen);
  return { method, headers, body: bytes && toBase64(bytes) };
}
