import { Directory } from "./directory.js";
import { Logs } from "./logs.js";
import { Requests } from "./requests.js";
import type {
  Answer,
  ClientOptions,
  Dialog,
  ErrorDetails,
  NetworkState,
  Outcome,
  OutgoingRequest,
  SavedRequest,
} from "./types.js";

export class ErrataClient {
  private readonly directory: Directory;
  private readonly logs: Logs;
  private readonly requests: Requests;
  private readonly onError: (error: unknown) => void;
  private network: NetworkState = {};
  private unsubscribe: (() => void) | undefined;

  /** Loads what is saved, then refreshes the directory and sends in the background. Waits for no network. */
  static async start(options: ClientOptions): Promise<ErrataClient> {
    if (!/^https?:\/\//.test(options.portalUrl)) throw new TypeError("portalUrl must be an http(s) address.");
    if (typeof globalThis.crypto?.getRandomValues !== "function") {
      throw new Error(
        'crypto.getRandomValues is missing. In React Native, import "react-native-get-random-values".',
      );
    }
    const client = new ErrataClient({ ...options, portalUrl: options.portalUrl.replace(/\/+$/, "") });
    await client.directory.loadCached().catch(client.onError);
    await client.requests.queue.store.load(client.onError);
    await client.logs.queue.store.load(client.onError);
    client.unsubscribe = options.connectivity?.((state) => client.networkChanged(state));
    void client.sessionRefreshed();
    return client;
  }

  private constructor(options: ClientOptions) {
    this.onError = (error) => void (options.onError ?? console.warn)(error);
    this.directory = new Directory(options, this.onError);
    this.logs = new Logs(options, () => this.network, this.onError);
    this.requests = new Requests(options, this.directory, this.logs, () => this.online, this.onError);
  }

  /** Saves the request, then sends it. Rejects only if it could not be saved, and then sends nothing. */
  send(request: OutgoingRequest): Promise<Outcome> {
    return this.requests.send(request);
  }

  /** Sends a saved request again with the same key and bytes: the dialog's retry button. */
  retry(id: string): Promise<Outcome> {
    return this.requests.retry(id);
  }

  /** Forgets a saved request. One already on the wire may still be applied. */
  dismiss(id: string): Promise<void> {
    return this.requests.dismiss(id);
  }

  /** The current user's undelivered requests, oldest first. */
  saved(): Promise<SavedRequest[]> {
    return this.requests.saved();
  }

  /** What to show for any error answer, including those of calls made without this client. */
  describe(answer: Answer): Dialog {
    return this.directory.describe(answer);
  }

  /** Queues a mobile log. Never rejects. */
  log(details: ErrorDetails, correlationId?: string): Promise<void> {
    return this.logs.add(details, correlationId).catch(this.onError);
  }

  /** Call after a sign-in or a token refresh: updates the directory and sends what was waiting. */
  async sessionRefreshed(): Promise<void> {
    await Promise.all([this.online && this.directory.refresh(), this.sync()]);
  }

  /** Tries everything that is waiting now. Resolves when each request and log is answered or held. */
  async sync(): Promise<void> {
    void this.logs.queue.wake();
    await this.requests.queue.wake();
    await this.logs.queue.drain();
  }

  /** Ends all timers, after any try under way. What is saved stays for the next start. */
  async stop(): Promise<void> {
    this.unsubscribe?.();
    await Promise.all([this.requests.queue.stop(), this.logs.queue.stop()]);
  }

  private get online(): boolean {
    return this.network.is_internet_reachable !== false;
  }

  private networkChanged(state: NetworkState): void {
    // Signal strength changes all the time; only a new link is a reason to try early.
    const newLink = !this.online || state.connection_type !== this.network.connection_type;
    this.network = state;
    if (!this.online || !newLink) return;
    if (this.directory.stale) void this.directory.refresh();
    void this.sync();
  }
}
